#include <derail/sim/cli/main.hpp>

int main(int argc, char** argv) { return derail::cli::main(argc, argv); }
