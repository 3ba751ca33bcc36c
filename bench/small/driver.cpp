// usage: PROGRAM FOLDER STEP BURSTS COUNT [VARIANT], as programs/small.fab.
// Prints the seconds a step of the quickest burst, and then the elements of the last p and x, one a line.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "driver.hpp"

// The elements of a .npy file are its last bytes.
template <size_t Size> static void load(const std::string &folder, const char *name, Real (&array)[Size])
{
    const std::string path = folder + "/" + name + ".npy";
    FILE *file = fopen(path.c_str(), "rb");
    if (!file || fseek(file, -long(sizeof array), SEEK_END) || fread(array, sizeof array, 1, file) != 1) {
        fprintf(stderr, "cannot read %s\n", path.c_str());
        exit(1);
    }
    fclose(file);
}

int main(int argc, char **argv)
{
    if (argc < 5) {
        fprintf(stderr, "usage: %s FOLDER STEP BURSTS COUNT [VARIANT]\n", argv[0]);
        return 2;
    }
    const std::string folder = argv[1], step = argv[2], variant = argc > 5 ? argv[5] : "";
    const long bursts = atol(argv[3]), count = atol(argv[4]);
    static Operands operands;
#define LOAD(name) load(folder, #name, operands.name)
    LOAD(p), LOAD(x), LOAD(u), LOAD(a), LOAD(q), LOAD(b), LOAD(h), LOAD(r), LOAD(c), LOAD(z);
    double quickest = 1e9;
    for (long burst = 0; burst < bursts; burst++) {
        const auto start = std::chrono::steady_clock::now();
        if (!advance(step, variant, operands, count)) {
            fprintf(stderr, "%s failed\n", step.c_str());
            return 1;
        }
        const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
        quickest = std::min(quickest, taken.count());
    }
    printf("%.17g\n", quickest / count);
    for (Real element : operands.p)
        printf("%.17g\n", element);
    for (Real element : operands.x)
        printf("%.17g\n", element);
}
