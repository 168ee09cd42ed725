// A PostgreSQL that was built with an old glibc, such as conda-forge's, includes this header.
// Newer glibc has its contents in <locale.h>.
#pragma once
