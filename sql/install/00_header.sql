\echo Use "CREATE EXTENSION ree" to load this file. \quit

