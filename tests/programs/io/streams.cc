#include <fstream>
#include <string>

int main() {
  {
    std::ofstream out("lines");
    for (int i = 0; i < 50; ++i) out << i << std::endl;  // @write
    out << std::string(100000, 'x');
  }
  std::ifstream in("lines");
  for (std::string line; std::getline(in, line);) continue;
}
