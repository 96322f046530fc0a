// Gives each fuzz target every input of its corpus, in any build.
#include <fstream>
#include <iostream>

#include "daemon/keyfile/digits.h"
#include "lib/base/invariant.h"
#include "tests/fuzz/targets.h"

int main(int argc, char** argv) {
  using namespace csidh;
  INVARIANT(argc == 2);
  for (const fuzz::Target& target : fuzz::kTargets) {
    std::cerr << target.name << ": ";
    std::ifstream corpus(std::string(argv[1]) + "/" + std::string(target.name) + ".txt");
    std::size_t count = 0;
    for (std::string line; std::getline(corpus, line); ++count) {
      const auto input = keyfile::decode_base64(bytes_of(line));
      INVARIANT(input.has_value());
      target.run(Bytes(input->begin(), input->end()));  // With no spare room, in which an overrun could hide.
    }
    INVARIANT(count > 0);
    std::cerr << count << " inputs\n";
  }
}
