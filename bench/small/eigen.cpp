// The six steps in fixed-size Eigen. The compiler's command defines LAYOUT, as RowMajor or ColMajor.
#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <Eigen/LU>

#include "driver.hpp"

namespace
{

// Eigen allows a vector only one layout.
constexpr int layout(int rows, int columns, int wanted)
{
    return columns == 1 ? Eigen::ColMajor : rows == 1 ? Eigen::RowMajor : wanted;
}

template <int R, int C = 1> using Matrix = Eigen::Matrix<Real, R, C, layout(R, C, Eigen::LAYOUT)>;
template <int R, int C = 1> using View = Eigen::Map<Eigen::Matrix<Real, R, C, layout(R, C, Eigen::RowMajor)>>;

// From order 8 on `*` packs its operands for a blocked kernel, which lazyProduct often beats.
template <bool is_lazy, class A, class B> EIGEN_ALWAYS_INLINE auto times(const A &a, const B &b)
{
    if constexpr (is_lazy)
        return a.lazyProduct(b);
    else
        return a * b;
}

// The products write to two matrices in turn, which saves a copy.
template <class Step> EIGEN_ALWAYS_INLINE void alternate(Operands &operands, long count, Step step)
{
    const Matrix<N, N> u = View<N, N>(operands.u);
    Matrix<N, N> p = View<N, N>(operands.p), next;
    for (long i = 0; i < count; i += 2) {
        step(next, p, u);
        step(p, next, u);
    }
    View<N, N>{operands.p} = p;
}

template <bool L> EIGEN_DONT_INLINE void product(Operands &operands, long count)
{
    alternate(operands, count, [](auto &next, auto &p, auto &u) { next.noalias() = times<L>(p, u); });
}

template <bool L> EIGEN_DONT_INLINE void product_t(Operands &operands, long count)
{
    alternate(operands, count,
              [](auto &next, auto &p, auto &u) { next.noalias() = times<L>(u, p.transpose()); });
}

EIGEN_DONT_INLINE void cholesky(Operands &operands, long count)
{
    const Matrix<N, N> q = View<N, N>(operands.q);
    const Matrix<N> c = View<N>(operands.c);
    Matrix<N> x = View<N>(operands.x);
    for (long i = 0; i < count; i++)
        x = (q + x.lazyProduct(x.transpose())).llt().solve(c);
    View<N>{operands.x} = x;
}

EIGEN_DONT_INLINE void lu(Operands &operands, long count)
{
    const Matrix<N, N> u = View<N, N>(operands.u);
    const Matrix<N> c = View<N>(operands.c);
    Matrix<N> x = View<N>(operands.x);
    for (long i = 0; i < count; i++)
        x = (u + x.lazyProduct(x.transpose())).partialPivLu().solve(c);
    View<N>{operands.x} = x;
}

template <bool L> EIGEN_DONT_INLINE void riccati(Operands &operands, long count)
{
    const Matrix<N, N> a = View<N, N>(operands.a), q = View<N, N>(operands.q);
    const Matrix<N, M> b = View<N, M>(operands.b);
    const Matrix<M, M> r = View<M, M>(operands.r);
    Matrix<N, N> p = View<N, N>(operands.p);
    for (long i = 0; i < count; i++) {
        const Matrix<N, N> pa = times<L>(p, a);
        const Matrix<N, M> pb = times<L>(p, b);
        const Matrix<M, N> g = times<L>(b.transpose(), pa);
        const Matrix<M, M> s = r + times<L>(b.transpose(), pb);
        const Matrix<M, N> gain = s.llt().solve(g);
        p.noalias() = q + times<L>(a.transpose(), pa);
        p.noalias() -= times<L>(g.transpose(), gain);
    }
    View<N, N>{operands.p} = p;
}

template <bool L> EIGEN_DONT_INLINE void kalman(Operands &operands, long count)
{
    const Matrix<N, N> a = View<N, N>(operands.a), q = View<N, N>(operands.q);
    const Matrix<M, N> h = View<M, N>(operands.h);
    const Matrix<M, M> r = View<M, M>(operands.r);
    const Matrix<M> z = View<M>(operands.z);
    Matrix<N, N> p = View<N, N>(operands.p);
    Matrix<N> x = View<N>(operands.x);
    for (long i = 0; i < count; i++) {
        const Matrix<N> guess = times<L>(a, x);
        const Matrix<N, N> ap = times<L>(a, p);
        p.noalias() = q + times<L>(ap, a.transpose());
        const Matrix<M, N> hp = times<L>(h, p);
        const Matrix<M, M> s = r + times<L>(hp, h.transpose());
        const Matrix<M, N> gain = s.llt().solve(hp);
        const Matrix<M> miss = z - times<L>(h, guess);
        p.noalias() -= times<L>(gain.transpose(), hp);
        x.noalias() = guess + times<L>(gain.transpose(), miss);
    }
    View<N, N>{operands.p} = p;
    View<N>{operands.x} = x;
}

} // namespace

bool advance(const std::string &step, const std::string &variant, Operands &operands, long count)
{
    const bool is_lazy = variant == "lazy";
    if (step == "product")
        (is_lazy ? product<true> : product<false>)(operands, count);
    else if (step == "product_t")
        (is_lazy ? product_t<true> : product_t<false>)(operands, count);
    else if (step == "cholesky")
        cholesky(operands, count);
    else if (step == "lu")
        lu(operands, count);
    else if (step == "riccati")
        (is_lazy ? riccati<true> : riccati<false>)(operands, count);
    else if (step == "kalman")
        (is_lazy ? kalman<true> : kalman<false>)(operands, count);
    else
        return false;
    return true;
}
