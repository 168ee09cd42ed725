\echo Use "ALTER EXTENSION ree UPDATE" to load this file. \quit
