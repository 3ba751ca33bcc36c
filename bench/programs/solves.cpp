// The step of solves.fab on fixed-size Eigen, with its adjoint by hand.
#include <Eigen/Cholesky>

using Matrix = Eigen::Matrix<double, 6, 6>;
using Vector = Eigen::Matrix<double, 6, 1>;

// Each matrix is symmetric, so its layout does not matter.
extern "C" void step(double *as, double *bs, const double *goals)
{
    for (int i = 0; i < 4096; i++) {
        Eigen::Map<Matrix> a(as + 36 * i);
        Eigen::Map<Vector> b(bs + 6 * i);
        const Eigen::LLT<Matrix> factor(a + 0.5 * Matrix::Identity());
        const Vector x = factor.solve(b);
        const Vector by_b = factor.solve(2 * (x - Eigen::Map<const Vector>(goals + 6 * i)));
        const Matrix outer = by_b * x.transpose();
        a += 0.0005 * (outer + outer.transpose());
        b -= 0.001 * by_b;
    }
}
