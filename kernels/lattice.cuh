// What both lifting kernels need to find a node's samples. The scheduler's `walk.rs` makes the tables.

constexpr int REACH = TAPS - 1;

// `reciprocal` is (2^32 - 1) / divisor, which makes the first guess at most one too small.
INLINE uint2 divide(unsigned value, unsigned divisor, unsigned reciprocal) {
    const unsigned guess = __umulhi(value, reciprocal), rest = value - guess * divisor;
    return {guess + (rest >= divisor), min(rest, rest - divisor)};
}

// A point of a node's torus, in the coordinates of its wrap rule.
struct Place {
    int u, x, y;
};

// Where the rule puts [u, y], neither of which is negative.
INLINE Place locate(const Node& node, unsigned u, unsigned y) {
    const uint2 turns = divide(u, node.x_len, node.x_reciprocal);
    Place place;
    place.u = turns.y;
    place.y = divide(y + turns.x * node.twist, node.y_len, node.y_reciprocal).y;
    place.x = SHEARED ? divide(place.u + node.shear_bias + node.shear * place.y, node.x_len, node.x_reciprocal).y : place.u;
    return place;
}

INLINE offset_t doubled_index(const Side& side, Place place) {
    return (offset_t)place.x * side.x_step + (offset_t)place.y * side.y_step;
}

// The stencil along one axis, from `samples[first]` on.
template <int N>
INLINE real stencil(const real (&samples)[N], int first) {
    real sum = WEIGHTS[0] * samples[first];
#pragma unroll
    for (int tap = 1; tap < TAPS; tap++) sum += WEIGHTS[tap] * samples[first + tap];
    return sum;
}
