// make_linked_profile OUT CHANGES: the profile of linked.sql, for the tests that run uvmprof itself.
#include "linked.hpp"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  uvmprof::test::linked_profile(argv[2], argv[1]);
}
