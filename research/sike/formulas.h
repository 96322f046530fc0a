// Points and isogenies on Montgomery curves y² = x³ + Ax² + x, with two products of F_p² side by side in each round.
#pragma once

#include "research/sike/extension.h"

namespace csidh::sike {

/// x/z, with both of weight 1.
struct Point {
  Fp2 x, z;
};

/// a24/c24 = (A + 2)/4.
struct Curve {
  Factor a24, c24;
};

/// What is kept of a point that many others meet: an isogeny's kernel, or a multiple of Q in the ladder.
struct Prepared {
  Factor sum, difference;  ///< x + z and x − z.
  Factor four_zz;          ///< For the kernel of a 4-isogeny.
};

struct Evaluation {
  const Point* point;
  const Prepared* kernel;
};

/// The most evaluations that run side by side.
inline constexpr std::size_t kMaxSideBySide = kMaxQueued / 2;

/// For one thread, like its Extension. An output point may be the input.
class Formulas {
 public:
  Formulas(const fp::Arithmetic& arithmetic, const Parameters& parameters);

  Extension field;

  Point take_point() { return {field.take(), field.take()}; }
  Curve take_curve() { return {{field.take()}, {field.take()}}; }
  Prepared take_prepared() { return {{field.take()}, {field.take()}, {field.take()}}; }

  void prepare(const Prepared& out, const Point& point);
  /// out = 2·point.
  void double_prepared(const Point& out, const Prepared& point, const Curve& curve);
  /// point ← point ± other, where `opposite` is point ∓ other.
  void add(const Point& point, const Prepared& other, const Point& opposite);
  /// out = degree·point, for a degree of 3 or 4.
  void multiply(unsigned degree, const Point& out, const Point& point, const Curve& curve);

  /// The isogeny of degree 2, 3 or 4 whose kernel `point` generates.
  void generate(unsigned degree, const Prepared& kernel, const Curve& codomain, const Point& point);
  /// Replaces each point by its image.
  void evaluate(unsigned degree, std::span<const Evaluation> evaluations);

  /// The curve on which these are x(P), x(Q) and x(P − Q).
  void recover_curve(const Curve& out, const Fp2& u, const Fp2& v, const Fp2& w);
  /// The j-invariant, as the ratio out.x/out.z.
  void invariant(const Point& out, const Curve& curve);
  /// Replaces the x of up to four points by x/z, with one inversion.
  void normalise(std::span<const Point> points);

 private:
  struct Scratch {
    Fp2 a, b, c, d, e;
  };

  void start_doubling(const Fp2& sum, const Factor& difference, const Curve& curve);
  void finish_doubling(const Point& out);
  void triple(const Point& out, const Point& point, const Curve& curve);
  void codomain_of_3(const Curve& out, const Prepared& kernel, const Point& point);
  void queue_cross_products(const Scratch& t, const Point& point, const Prepared& other);
  void queue_squared_butterfly(const Scratch& t);

  std::array<Scratch, kMaxSideBySide> scratch_;
};

}  // namespace csidh::sike
