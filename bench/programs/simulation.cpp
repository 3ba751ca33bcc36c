// The step of simulation.fab on fixed-size Eigen, with its adjoint by hand.
// Each inverse comes from Eigen's closed form for 4×4, which does not pivot, and is kept for the way back.
#include <Eigen/LU>

using Matrix = Eigen::Matrix4d;
using Rows = Eigen::Matrix<double, 4, 4, Eigen::RowMajor>;
using Vector = Eigen::Vector4d;

extern "C" void step(double *stiffnesses, double *dampings, const double *inertias, const double *position)
{
    static struct {
        Matrix inverse;
        Vector q, v, acceleration;
    } tape[1000];
    const Matrix stiffness = Rows::Map(stiffnesses), inertia = Rows::Map(inertias);
    const Vector damping(dampings);
    Vector q(position), v = Vector::Zero();
    for (auto &now : tape) {
        now.q = q;
        now.v = v;
        now.inverse = Matrix(inertia + q * q.transpose()).inverse();
        now.acceleration = now.inverse * (-(stiffness * q) - damping.cwiseProduct(v));
        v += 0.01 * now.acceleration;
        q += 0.01 * v;
    }
    Matrix by_stiffness = Matrix::Zero();
    Vector by_damping = Vector::Zero(), by_q = 2 * q, by_v = Vector::Zero();
    for (int i = 999; i >= 0; i--) {
        const auto &now = tape[i];
        by_v += 0.01 * by_q;
        const Vector by_force = now.inverse.transpose() * (0.01 * by_v);
        by_q -= by_force * now.acceleration.dot(now.q) + now.acceleration * by_force.dot(now.q) +
                stiffness.transpose() * by_force;
        by_v -= damping.cwiseProduct(by_force);
        by_stiffness.noalias() -= by_force * now.q.transpose();
        by_damping -= by_force.cwiseProduct(now.v);
    }
    Rows::Map(stiffnesses) -= 0.001 * by_stiffness;
    Vector::Map(dampings) -= 0.001 * by_damping;
}
