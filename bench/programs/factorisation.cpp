// usage: PROGRAM MATRICES.npy BURSTS, as programs/factorisation.fab, in fixed-size Eigen.
// The compiler's command defines REAL, ORDER, COUNT, and one of ROUTINE_svd, ROUTINE_eigh and ROUTINE_expm.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include <Eigen/Core>

using Matrix = Eigen::Matrix<REAL, ORDER, ORDER>;

#if defined ROUTINE_svd
#include <Eigen/SVD>

static REAL total(const Matrix &a)
{
    const Eigen::JacobiSVD<Matrix> svd(a, Eigen::ComputeFullU | Eigen::ComputeFullV);
    return svd.matrixU().cwiseAbs().sum() + svd.singularValues().sum() + svd.matrixV().cwiseAbs().sum();
}
#elif defined ROUTINE_eigh
#include <Eigen/Eigenvalues>

static REAL total(const Matrix &a)
{
    const Eigen::SelfAdjointEigenSolver<Matrix> solver(a);
    return solver.eigenvalues().cwiseAbs().sum() + solver.eigenvectors().cwiseAbs().sum();
}
#else
#include <unsupported/Eigen/MatrixFunctions>

static REAL total(const Matrix &a)
{
    return Matrix(a.exp()).cwiseAbs().sum();
}
#endif

int main(int argc, char **argv)
{
    // The elements of a .npy file are its last bytes. They are read as the transposes, whose totals are the same.
    static Matrix matrices[COUNT];
    FILE *file = argc == 3 ? fopen(argv[1], "rb") : nullptr;
    if (!file || fseek(file, -long(sizeof matrices), SEEK_END) ||
        fread(matrices[0].data(), sizeof matrices, 1, file) != 1) {
        fprintf(stderr, "usage: %s MATRICES.npy BURSTS\n", argv[0]);
        return 2;
    }
    fclose(file);
    double quickest = 1e9, sum = 0;
    for (long burst = 0; burst < atol(argv[2]); burst++) {
        const auto start = std::chrono::steady_clock::now();
        for (const Matrix &a : matrices)
            sum += total(a);
        const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
        quickest = std::min(quickest, taken.count());
    }
    printf("%.17g %.17g\n", quickest / COUNT, sum / atol(argv[2]));
}
