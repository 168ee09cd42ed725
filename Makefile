# Builds the extension with PGXS: make && make install && make installcheck
#
#   PG_CONFIG       the PostgreSQL to build against
#   CXX             the compiler: GCC 16 or later
#   OPTIMIZATION    one level for all units, such as O0; by default each has its own
#   SERVER_OPTIMIZATION  the same, for src/postgres alone
#   EXTRA_CXXFLAGS  further flags for compiling and linking, such as -Werror
#   EXTRA_SERVER_CXXFLAGS  further flags for compiling src/postgres
#   EXTRA_SOURCES   further files that see PostgreSQL's headers, and EXTRA_LIBRARIES to link
#   REGRESS         the regression tests to run; by default all of sql/*.sql

PG_CONFIG ?= pg_config
BUILD := build/extension
REE_VERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" ree.control)

# docs/development.md has the benchmark behind these levels. All other units get -O2.
O3_UNITS := storage
O1_UNITS := $(addprefix postgres/,catalog cluster discovery export functions parser report security sqlgen)
get_default_level = $(if $(filter $(1),$(O3_UNITS)),O3,$(if $(filter $(1),$(O1_UNITS)),O1,O2))
get_level = $(or $(OPTIMIZATION),$(if $(filter postgres/%,$(1)),$(SERVER_OPTIMIZATION)),$(get_default_level))

# Each directory of src is one translation unit, so its headers and templates are compiled once.
# At O0 nothing else takes time, so there are then only three units, which balance two cores.
get_large_unit = $(if $(filter postgres/%,$(1)),postgres/all,$(if $(filter cleaning%,$(1)),cleaning,all))
get_unit = $(if $(filter O0,$(get_level)),$(get_large_unit),$(1))
SOURCES := $(sort $(filter-out src/cli/%,$(wildcard src/*/*.cpp src/*/*/*.cpp)))
DIRECTORIES := $(sort $(patsubst src/%/,%,$(dir $(SOURCES))))
UNITS := $(sort $(foreach directory,$(DIRECTORIES),$(call get_unit,$(directory))))
get_sources = $(foreach directory,$(DIRECTORIES),$(if $(filter $(1),$(call get_unit,$(directory))),\
	$(sort $(wildcard src/$(directory)/*.cpp))))
ENGINE_OBJECTS := $(patsubst %,$(BUILD)/engine/%.o,$(filter-out postgres/%,$(UNITS)))
# Only src/postgres sees PostgreSQL's headers, so only it is compiled again for another version.
SERVER_BUILD := $(BUILD)/server-$(word 2,$(shell $(PG_CONFIG) --version))
SERVER_OBJECTS := $(patsubst %,$(SERVER_BUILD)/%.o,$(filter postgres/%,$(UNITS)))
EXTRA_OBJECTS := $(EXTRA_SOURCES:%.cpp=$(SERVER_BUILD)/%.o)

EXTENSION = ree ree_workers
MODULE_big = ree
OBJS = $(ENGINE_OBJECTS) $(SERVER_OBJECTS) $(EXTRA_OBJECTS)
DATA = $(wildcard sql/workers/*.sql)
# A script is the concatenation of the files in its directory.
FRESH_SCRIPT = $(BUILD)/ree--$(REE_VERSION).sql
UPGRADE_SCRIPTS = $(patsubst sql/upgrade/%,$(BUILD)/ree--%.sql,$(wildcard sql/upgrade/*--*))
DATA_built = $(FRESH_SCRIPT) $(UPGRADE_SCRIPTS)
REGRESS ?= $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=ree --encoding=UTF8 --no-locale
EXTRA_CLEAN = $(BUILD)

# The library has its own hidden copy of GCC's runtime, so it does not depend on the version that
# the server loads. Every allocation then also goes through its own operator new and delete, which
# is how ree.max_memory is enforced.
# ICU goes by its path: a server may bring another version than the one whose headers we include.
SHLIB_LINK = -pthread -static-libstdc++ -static-libgcc \
	$(shell $(REE_CXX) -print-file-name=libicuuc.so) \
	-Wl,--version-script=src/postgres/exports.map $(EXTRA_CXXFLAGS) $(EXTRA_LIBRARIES)

# PGXS would replace a compiler given in the environment, and compile bitcode without our flags.
REE_CXX := $(CXX)
override with_llvm = no
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
override COMPILER = $(REE_CXX)

# By default GCC collects garbage from 128 MB, which takes a tenth of its time on a unit.
REE_CXXFLAGS = $(strip $(file <cxxflags.txt)) -fPIC -fno-semantic-interposition -Iinclude -Isrc \
	-isystem /usr/include/eigen3 --param=ggc-min-heapsize=1048576 $(EXTRA_CXXFLAGS)
# A PostgreSQL with a prefix of its own has its own ICU, which its headers include.
SERVER_CXXFLAGS = -isystem $(includedir_server) -isystem $(includedir) \
	-idirafter src/postgres/compat -fno-strict-aliasing -fwrapv$(EXTRA_SERVER_CXXFLAGS:%= %)

# libstdc++ adds assertions at O0, which take a tenth of the time to compile.
get_level_flags = -$(1)$(if $(filter O0,$(1)), -D_GLIBCXX_NO_ASSERTIONS)
# $(call compile,LEVEL,FLAGS)
compile = mkdir -p $(@D) && $(REE_CXX) $(REE_CXXFLAGS) $(call get_level_flags,$(1)) $(2) -MMD -MP -c -o $@ $<
# A precompiled header fits only the optimization level that it was compiled with.
get_header = $(BUILD)/precompiled/$(call get_level,$(1)).h

.SECONDEXPANSION:
$(ENGINE_OBJECTS): $(BUILD)/engine/%.o: $(BUILD)/units/%.cpp $$(call get_header,$$*).gch
	$(call compile,$(call get_level,$*),-include $(call get_header,$*))

$(SERVER_OBJECTS): $(SERVER_BUILD)/%.o: $(BUILD)/units/%.cpp $$(call get_header,$$*).gch \
		$(SERVER_BUILD)/flags
	$(call compile,$(call get_level,$*),-include $(call get_header,$*) $(SERVER_CXXFLAGS) $(VERSION_FLAG))

VERSIONED_OBJECT := $(SERVER_BUILD)/$(call get_unit,postgres/runtime).o
$(VERSIONED_OBJECT): ree.control
$(VERSIONED_OBJECT): VERSION_FLAG = -DREE_VERSION=\"$(REE_VERSION)\"

$(EXTRA_OBJECTS): $(SERVER_BUILD)/%.o: %.cpp $(SERVER_BUILD)/flags
	$(call compile,O1,$(SERVER_CXXFLAGS))

$(BUILD)/precompiled/%.h.gch: src/precompiled.h $(BUILD)/flags
	@mkdir -p $(@D) && cp $< $(@:.gch=)
	$(REE_CXX) $(REE_CXXFLAGS) $(call get_level_flags,$*) -x c++-header -o $@ $<
.PRECIOUS: $(BUILD)/precompiled/%.h.gch

# Rewrites the target only if its text would change, so that it can stand for that text.
update = mkdir -p $(@D) && $(1) >$@.new && { cmp -s $@.new $@ && rm $@.new || mv $@.new $@; }

$(BUILD)/flags: FORCE | preconditions
	@$(call update,echo '$(REE_CXXFLAGS) $(OPTIMIZATION)')

$(SERVER_BUILD)/flags: FORCE | preconditions
	@$(call update,echo '$(REE_CXXFLAGS) $(SERVER_CXXFLAGS) $(OPTIMIZATION) $(SERVER_OPTIMIZATION)')

$(UNITS:%=$(BUILD)/units/%.cpp): $(BUILD)/units/%.cpp: FORCE
	@$(call update,{ echo '// -$(call get_default_level,$*)'; \
		printf '#include "%s"\n' $(patsubst src/%,%,$(call get_sources,$*)); })

$(BUILD)/objects: FORCE
	@$(call update,echo '$(OBJS)')

$(FRESH_SCRIPT): FORCE
	@$(call update,cat $(sort $(wildcard sql/install/*.sql)))

$(UPGRADE_SCRIPTS): $(BUILD)/ree--%.sql: FORCE
	@$(call update,cat $(sort $(wildcard sql/upgrade/$*/*.sql)))

$(shlib): src/postgres/exports.map $(BUILD)/objects

# CMake links the tests against this archive, so they run the objects that the extension has.
engine: $(BUILD)/libree_engine.a
$(BUILD)/libree_engine.a: $(ENGINE_OBJECTS) $(BUILD)/objects
	rm -f $@ && $(AR) qcs $@ $(ENGINE_OBJECTS)

preconditions:
	@scripts/check-compiler $(REE_CXX)
	@scripts/check-layers

.PHONY: FORCE engine preconditions
-include $(OBJS:.o=.d)
