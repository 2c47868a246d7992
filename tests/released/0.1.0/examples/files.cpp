// files SCAN OUTPUT reconstructs from one file into another.
#include <cstdio>
#include <hst/files.hpp>

int main(int argc, char** argv) try {
  if (argc != 3) throw hst::UsageError("usage: files SCAN OUTPUT");
  hst::Settings settings;
  settings.output = argv[2];
  std::printf("axis at %.2f\n", hst::reconstruct_file(argv[1], settings).center);
} catch (const hst::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
