#include "daemon/groupaction/curve.h"

#include <algorithm>

namespace csidh::groupaction {
namespace {

void swap_if(Workspace& work, LaneMask condition, Point first, Point second) {
  work.fp.swap_if(condition, first.x, second.x);
  work.fp.swap_if(condition, first.z, second.z);
}

/// 4A = 2(a + d), of weight 4.
void four_a(Workspace& work, Element out, const Curve& curve) {
  work.fp.add(out, curve.a, curve.d);
  work.fp.add(out, out, out);
}

}  // namespace

void decode(Workspace& work, const Curve& curve, std::span<const std::span<const std::uint8_t>> encoded) {
  const std::vector<std::uint8_t> base(work.field.bytes);
  for (std::size_t lane = 0; lane < work.fp.lanes; ++lane) {
    work.load(curve.a, lane, lane < encoded.size() ? encoded[lane].data() : base.data());
  }
  work.fp.add(curve.d, work.scale(), work.scale());
  work.fp.butterfly(curve.a, curve.d, curve.a, curve.d);
  work.multiply({{curve.a, curve.a, work.scale()}, {curve.d, curve.d, work.scale()}});  // Down to weight 1.
  work.fp.subtract(curve.four_c, curve.a, curve.d);
}

void encode(Workspace& work, Element out, const Curve& curve) {
  const Workspace::Scope scope(work);
  const Element inverse = work.take();
  work.invert(inverse, curve.four_c);
  four_a(work, out, curve);
  work.multiply({{out, out, inverse}});
  work.multiply({{out, out, work.scale()}});
}

void copy(Workspace& work, Point out, Point point) {
  work.fp.copy(out.x, point.x);
  work.fp.copy(out.z, point.z);
}

void copy_if(Workspace& work, LaneMask condition, Point out, Point point) {
  work.fp.copy_if(condition, out.x, point.x);
  work.fp.copy_if(condition, out.z, point.z);
}

void split(Workspace& work, Split out, Point point) { work.fp.butterfly(out.sum, out.difference, point.x, point.z); }

// With s = (X + Z)², t = (X − Z)² and e = s − t: X' = 4C·t·s and Z' = e·(4C·t + a·e).
void double_point(Workspace& work, Point out, Split point, const Curve& curve) {
  const Workspace::Scope scope(work);
  const Element s = work.take(), t = work.take(), e = work.take();
  work.multiply({{s, point.sum, point.sum}, {t, point.difference, point.difference}});
  work.fp.subtract(e, s, t);
  work.multiply({{t, t, curve.four_c}, {out.z, e, curve.a}});
  work.fp.add(out.z, out.z, t);
  work.multiply({{out.x, t, s}, {out.z, out.z, e}});
}

// With u = (Xp − Zp)(Xq + Zq) and v = (Xp + Zp)(Xq − Zq): X' = Zd·(u + v)² and Z' = Xd·(u − v)².
void add_points(Workspace& work, Point out, Split p, Split q, Point difference) {
  work.multiply({{out.x, p.difference, q.sum}, {out.z, p.sum, q.difference}});
  work.fp.butterfly(out.x, out.z, out.x, out.z);
  work.multiply({{out.x, out.x, out.x}, {out.z, out.z, out.z}});
  work.multiply({{out.x, out.x, difference.z}, {out.z, out.z, difference.x}});
}

void multiply_by_four(Workspace& work, Point point, const Curve& curve) {
  const Workspace::Scope scope(work);
  const Split halves(work);
  for (int doubling = 0; doubling < 2; ++doubling) {
    split(work, halves, point);
    double_point(work, point, halves, curve);
  }
}

void remove_prime(Workspace& work, Point point, PrimeChoice prime, const Curve& curve) {
  struct Multiple {
    explicit Multiple(Workspace& work) : point(work), halves(work) {}
    Point point;
    Split halves;
  };
  const Workspace::Scope scope(work);
  Multiple a(work), b(work), c(work), next(work);
  copy(work, a.point, point);
  split(work, a.halves, a.point);
  double_point(work, b.point, a.halves, curve);
  split(work, b.halves, b.point);
  add_points(work, c.point, b.halves, a.halves, a.point);

  unsigned longest = 0;
  for (const Candidate& candidate : prime) longest = std::max(longest, candidate.prime->links);
  for (unsigned link = 0;; ++link) {
    // Each lane takes its result where its own chain ends. A failed chain has (0 : 0) from there on.
    const Lanes ended = where(prime, [&](const SmallPrime& each) { return each.links == link; });
    if (ended.any) copy_if(work, ended.mask & ~work.fp.is_zero(c.point.x), point, c.point);
    if (link == longest) return;

    const Lanes keep_a = where(prime, [&](const SmallPrime& each) { return (each.keeps_smaller >> link & 1) != 0; });
    if (keep_a.all) {
      std::swap(a, b);
    } else if (keep_a.any) {
      swap_if(work, keep_a.mask, a.point, b.point);
      split(work, b.halves, b.point);
    }
    split(work, c.halves, c.point);
    add_points(work, next.point, c.halves, b.halves, a.point);
    next = std::exchange(a, std::exchange(b, std::exchange(c, next)));
  }
}

void remove_prime(Workspace& work, Point point, const SmallPrime& prime, const Curve& curve) {
  const Candidate everywhere{&prime, LaneMask::all()};
  remove_prime(work, point, {&everywhere, 1}, curve);
}

// With u = random/scale, one of x = A/(C·(u² − 1)) and x' = −u²·x is on the curve and the other on the twist.
// At A = 0 any x and −x will do. Either way x + x' = −A/C, so the curve's cubic at x is x·(1 − x·x').
void random_points(Workspace& work, Point on_curve, Point on_twist, Element random, const Curve& curve) {
  const Workspace::Scope scope(work);
  const Element top = work.take(), bottom = work.take(), t = work.take(), cubic = work.take();
  const Element x = on_curve.x, z = on_curve.z, minus_other_x = on_twist.x;
  work.multiply({{top, random, random}, {bottom, work.scale(), work.scale()}});
  four_a(work, t, curve);
  work.multiply({{x, t, bottom}, {minus_other_x, t, top}});
  const LaneMask is_base_curve = work.fp.is_zero(x);
  work.fp.copy_if(is_base_curve, x, random);
  work.fp.copy_if(is_base_curve, minus_other_x, random);
  work.fp.subtract(t, top, bottom);
  work.multiply({{z, t, curve.four_c}});

  work.multiply({{top, z, z}, {bottom, x, minus_other_x}});
  work.fp.add(t, top, bottom);
  work.fp.subtract(bottom, z, z);
  work.fp.subtract(bottom, bottom, z);
  work.multiply({{cubic, x, z}, {on_twist.z, bottom, work.scale()}});
  work.multiply({{cubic, cubic, t}, {on_twist.x, minus_other_x, work.scale()}});

  swap_if(work, ~work.is_square(cubic), on_curve, on_twist);
}

}  // namespace csidh::groupaction
