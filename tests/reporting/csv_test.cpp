#include "reporting/csv.hpp"

#include "support/checks.hpp"
#include "support/made_up_profile.hpp"

namespace copse::test {

using reporting::to_csv;

TEST_CASE("a table has a heading, and the heaviest row first") {
  CHECK(to_csv(made_up_profile(4, 2), "blocks")
            .starts_with("op,algorithm,reason,communicator,size_class,calls,bytes,seconds,ranks,"
                         "min_seconds,max_seconds,compared_calls,wait_seconds,late_rank\n"
                         "allreduce,shm,,world,4,3600,14400,64,4,1,21,3600,60,2\n"));
  CHECK(to_csv(made_up_profile(4, 2), "by_rank") == Has{"\n2,node000,100,allreduce,1,0,60\n"});
}

TEST_CASE("a name stays one cell, and is no formula") {
  for (const char* table : {"blocks", "sites"})
    CHECK(to_csv(made_up_profile(4, 2), table) == Has{R"(,"'=1+1,""</script>)"});
}

TEST_CASE("the other calls have tables too") {
  const profile::Report report = made_up_ring(4, 2);
  CHECK(to_csv(report, "stacks") ==
        Has{R"(recv,point_to_point,swap,halo.c,12,/app,1,"'=1+1,""</script>)"});
  CHECK(to_csv(report, "classes") == Has{"\n2,node,100,computing,95\n"});
  CHECK(to_csv(report, "traffic") == "from,to,bytes\n0,1,1\n1,2,2\n2,3,3\n3,0,4\n");
}

}  // namespace copse::test
