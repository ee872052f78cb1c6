# CTest reads this as it starts, when the test programs have been built.

# Adds a test "NAME: TITLE" for each case that the doctest command in ARGN would run, and sets
# `tests` to their names. If it lists none, the whole command is the test, which then fails.
function(add_each_case name)
  execute_process(COMMAND ${ARGN} --list-test-cases OUTPUT_VARIABLE listing ERROR_QUIET)
  if(NOT listing MATCHES "=\n(.+)\n=")
    add_test("${name}" ${ARGN})
    set(tests "${name}" PARENT_SCOPE)
    return()
  endif()
  # These characters would break CMake's list.
  string(REGEX REPLACE "[][;]" " " titles "${CMAKE_MATCH_1}")
  string(REPLACE "\n" ";" tests "${titles}")
  list(TRANSFORM tests PREPEND "${name}: ")
  set(number 0)
  foreach(test IN LISTS tests)
    math(EXPR number "${number} + 1")
    add_test("${test}" ${ARGN} --first=${number} --last=${number})
  endforeach()
  set(tests "${tests}" PARENT_SCOPE)
endfunction()
