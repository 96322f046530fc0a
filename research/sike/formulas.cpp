// The formulas are those of section 5 of "Highly Vectorized SIKE for AVX-512", arranged so that nothing heavier than a
// sum of two products is subtracted. Below, s = x + z and d = x − z.
#include "research/sike/formulas.h"

namespace csidh::sike {

Formulas::Formulas(const fp::Arithmetic& arithmetic, const Parameters& parameters) : field(arithmetic, parameters) {
  for (Scratch& t : scratch_) t = {field.take(), field.take(), field.take(), field.take(), field.take()};
}

void Formulas::prepare(const Prepared& out, const Point& point) {
  field.butterfly(out.sum, out.difference, point.x, point.z);
  field.factor(out.sum);
  field.factor(out.difference, point.x, point.z);
}

// Leaves in the first scratch a = s², b = d², e = 4xz, c = c24·d², and d = c24·d² + a24·4xz. Twice the point is then
// (a·c : d·e).
void Formulas::start_doubling(const Fp2& sum, const Factor& difference, const Curve& curve) {
  const Scratch& t = scratch_[0];
  field.square(t.a, sum);
  field.square(t.b, difference);
  field.run();
  field.subtract(t.e, t.a, t.b);
  field.multiply(t.c, t.b, curve.c24);
  field.multiply(t.d, t.e, curve.a24);
  field.run();
  field.add(t.d, t.d, t.c);
}

void Formulas::finish_doubling(const Point& out) {
  const Scratch& t = scratch_[0];
  field.multiply(out.x, t.a, field.factor(t.c));
  field.multiply(out.z, t.e, field.factor(t.d));
  field.run();
}

void Formulas::double_prepared(const Point& out, const Prepared& point, const Curve& curve) {
  start_doubling(point.sum, point.difference, curve);
  finish_doubling(out);
}

// With f = a·c and g = d from the doubling, it is (x·(f − 4z²·g)² : z·(f − 4x²·g)²).
void Formulas::triple(const Point& out, const Point& point, const Curve& curve) {
  const Scratch& t = scratch_[0];
  const Fp2 &f = t.c, &four_xx = scratch_[1].a, &four_zz = t.a;
  field.butterfly(t.c, t.d, point.x, point.z);
  start_doubling(t.c, field.factor(t.d, point.x, point.z), curve);
  field.add(t.e, point.x, point.x);
  field.square(four_xx, t.e);
  field.multiply(f, t.a, field.factor(t.c));
  field.run();
  field.add(four_zz, t.a, t.b);  // 4z² = 2(s² + d²) − 4x².
  field.add(four_zz, four_zz, four_zz);
  field.subtract(four_zz, four_zz, four_xx);
  const Factor g = field.factor(t.d);
  field.multiply(t.b, four_zz, g);
  field.multiply(t.e, four_xx, g);
  field.run();
  field.subtract(t.a, f, t.b);
  field.subtract(t.d, f, t.e);
  const Factor for_x = field.factor(t.a, f, t.b), for_z = field.factor(t.d, f, t.e);
  field.square(t.b, for_x);
  field.square(t.e, for_z);
  field.run();
  field.multiply(out.x, t.b, field.factor(point.x));
  field.multiply(out.z, t.e, field.factor(point.z));
  field.run();
}

void Formulas::multiply(unsigned degree, const Point& out, const Point& point, const Curve& curve) {
  if (degree == 3) return triple(out, point, curve);
  const Scratch& t = scratch_[0];
  for (const Point* from : {&point, &out}) {
    field.butterfly(t.c, t.d, from->x, from->z);
    start_doubling(t.c, field.factor(t.d, from->x, from->z), curve);
    finish_doubling(out);
  }
}

// a = s·d' and b = d·s', where the primes mark the other point. So b + a = 2(xx' − zz') and b − a = 2(xz' − zx').
void Formulas::queue_cross_products(const Scratch& t, const Point& point, const Prepared& other) {
  field.butterfly(t.c, t.d, point.x, point.z);
  field.multiply(t.a, t.c, other.difference);
  field.multiply(t.b, t.d, other.sum);
}

// (a, b) ← ((b + a)², (b − a)²).
void Formulas::queue_squared_butterfly(const Scratch& t) {
  field.butterfly(t.c, t.d, t.b, t.a);
  const Factor difference = field.factor(t.d, t.b, t.a);
  field.square(t.a, t.c);
  field.square(t.b, difference);
}

void Formulas::add(const Point& point, const Prepared& other, const Point& opposite) {
  const Scratch& t = scratch_[0];
  queue_cross_products(t, point, other);
  field.run();
  queue_squared_butterfly(t);
  field.run();
  field.multiply(point.x, opposite.z, field.factor(t.a));
  field.multiply(point.z, opposite.x, field.factor(t.b));
  field.run();
}

// (a24 : c24) = ((z − x)(z + 3x)³ : 16xz³) = ((s² − 4x²)(2s² + 8x² − d²) : 4xz·4z²).
void Formulas::codomain_of_3(const Curve& out, const Prepared& kernel, const Point& point) {
  const Fp2 &ss = scratch_[0].a, &dd = scratch_[0].b, &four_xx = scratch_[0].c;
  const Fp2 &square = scratch_[0].d, &four_zz = scratch_[0].e;
  field.add(square, point.x, point.x);
  field.square(four_xx, square);
  field.square(ss, kernel.sum);
  field.square(dd, kernel.difference);
  field.run();
  const auto twice_the_sum_less = [&](const Fp2& result, const Fp2& added, const Fp2& taken) {
    field.add(result, ss, added);
    field.add(result, result, result);
    field.subtract(result, result, taken);
  };
  twice_the_sum_less(square, four_xx, dd);
  twice_the_sum_less(four_zz, dd, four_xx);
  field.subtract(out.a24, ss, four_xx);
  field.subtract(out.c24, ss, dd);
  field.multiply(out.a24, square, field.factor(out.a24, ss, four_xx));
  field.multiply(out.c24, four_zz, field.factor(out.c24, ss, dd));
}

void Formulas::generate(unsigned degree, const Prepared& kernel, const Curve& codomain, const Point& point) {
  const Scratch& t = scratch_[0];
  prepare(kernel, point);
  if (degree == 2) {  // (z² − x² : z²).
    field.subtract(t.a, point.z, point.x);
    field.multiply(codomain.a24, t.a, kernel.sum);
    field.square(codomain.c24, point.z);
  } else if (degree == 3) {
    codomain_of_3(codomain, kernel, point);
  } else {  // (16x⁴ : 16z⁴).
    field.add(t.a, point.x, point.x);
    field.add(t.b, point.z, point.z);
    field.square(t.c, t.a);
    field.square(kernel.four_zz, t.b);
    field.run();
    field.square(codomain.a24, t.c);
    field.square(codomain.c24, field.factor(kernel.four_zz));
  }
  field.run();
  field.factor(codomain.a24);
  field.factor(codomain.c24);
}

// With u = 2(xx' − zz') and v = 2(xz' − zx'), the image is (x·u : z·v) for degree 2, and (x·u² : z·v²) for degree 3.
// For degree 4 it is (u²·(u² + e) : v²·(v² − e)), where e = 4z'²·s·d.
void Formulas::evaluate(unsigned degree, std::span<const Evaluation> evaluations) {
  INVARIANT(evaluations.size() <= kMaxSideBySide);
  const auto round = [&](const auto& queue) {
    for (std::size_t i = 0; i < evaluations.size(); ++i)
      queue(scratch_[i], *evaluations[i].point, *evaluations[i].kernel);
    field.run();
  };
  if (degree != 4) {
    round(
        [&](const Scratch& t, const Point& point, const Prepared& kernel) { queue_cross_products(t, point, kernel); });
    round([&](const Scratch& t, const Point& /*point*/, const Prepared& /*kernel*/) {
      degree == 2 ? field.butterfly(t.a, t.b, t.b, t.a) : queue_squared_butterfly(t);
    });
    return round([&](const Scratch& t, const Point& point, const Prepared& /*kernel*/) {
      field.multiply(point.x, t.a, field.factor(point.x));
      field.multiply(point.z, t.b, field.factor(point.z));
    });
  }
  round([&](const Scratch& t, const Point& point, const Prepared& kernel) {
    field.butterfly(t.c, t.d, point.x, point.z);
    field.multiply(t.a, t.c, kernel.difference);
    field.multiply(t.e, t.c, kernel.four_zz);
  });
  round([&](const Scratch& t, const Point& /*point*/, const Prepared& kernel) {
    field.multiply(t.b, t.d, kernel.sum);
    field.multiply(t.e, t.d, field.factor(t.e));
  });
  round([&](const Scratch& t, const Point& /*point*/, const Prepared& /*kernel*/) { queue_squared_butterfly(t); });
  round([&](const Scratch& t, const Point& point, const Prepared& /*kernel*/) {
    field.add(t.c, t.a, t.e);
    field.subtract(t.d, t.b, t.e);
    field.multiply(point.x, t.c, field.factor(t.a));
    field.multiply(point.z, t.d, field.factor(t.b));
  });
}

// A = (uv + uw + vw − 1)²/m − u − v − w, where m = 4uvw. So (a24 : c24) = ((…)² + m·(2 − u − v − w) : 4m).
void Formulas::recover_curve(const Curve& out, const Fp2& u, const Fp2& v, const Fp2& w) {
  const auto& [u_plus_v, uv, pairs, m, number] = scratch_[0];
  const auto& [top, rest, four_w, top_squared, product] = scratch_[1];
  field.add(u_plus_v, u, v);
  field.load(number, 4);
  field.multiply(uv, u, field.factor(v));
  field.multiply(pairs, u_plus_v, field.factor(w));
  field.multiply(four_w, w, field.factor(number));
  field.run();
  field.multiply(m, uv, field.factor(four_w));
  field.run();
  field.multiply(out.c24, number, field.factor(m));
  field.run();

  field.load(number, 2);
  field.subtract(rest, number, u_plus_v);
  field.subtract(rest, rest, w);
  field.load(number, 1);
  field.add(pairs, pairs, uv);
  field.subtract(top, pairs, number);
  field.square(top_squared, field.factor(top, pairs, number));
  field.multiply(product, rest, field.factor(m));
  field.run();
  field.add(out.a24, top_squared, product);
  field.factor(out.a24);
  field.factor(out.c24);
}

// j = 256(A² − 3)³/(A² − 4) = 256(q + c24²)³/(q·c24⁴), where q = 16·a24·(a24 − c24).
void Formulas::invariant(const Point& out, const Curve& curve) {
  const auto& [q, cc, sum, square, number] = scratch_[0];
  field.subtract(sum, curve.a24, curve.c24);
  field.multiply(q, sum, curve.a24);
  field.square(cc, curve.c24);
  field.run();
  field.load(number, 16);
  field.multiply(q, number, field.factor(q));
  field.square(out.z, cc);
  field.run();
  field.add(sum, q, cc);
  field.load(number, 256);
  field.square(square, sum);
  field.multiply(out.x, sum, field.factor(number));
  field.run();
  field.multiply(out.x, square, field.factor(out.x));
  field.multiply(out.z, q, field.factor(out.z));
  field.run();
}

// Each x is multiplied by every other z, and then by the inverse of them all.
void Formulas::normalise(std::span<const Point> points) {
  const Fp2 &denominator = scratch_[0].a, &inverse = scratch_[0].b;
  field.load(denominator, 1);
  for (const Point& point : points) {
    field.multiply(denominator, point.z, field.factor(denominator));
    for (const Point& other : points) {
      if (&other != &point) field.multiply(other.x, point.z, field.factor(other.x));
    }
    field.run();
  }
  field.invert(inverse, denominator);
  for (const Point& point : points) field.multiply(point.x, inverse, field.factor(point.x));
  field.run();
}

}  // namespace csidh::sike
