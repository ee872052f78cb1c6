# Tests of what the preload does to a process, whatever its collectives.
