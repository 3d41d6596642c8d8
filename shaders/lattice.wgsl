// What both lifting shaders need to find a node's samples.

const REACH = TAPS - 1;

// A point of a node's torus, in the coordinates of its wrap rule.
struct Place {
    u: i32,
    x: i32,
    y: i32,
}

// Where the rule puts [u, y], neither of which is negative.
fn locate(node: Node, u: i32, y: i32) -> Place {
    let turns = u32(u) / u32(node.x_len);
    var place: Place;
    place.u = u - i32(turns) * node.x_len;
    place.y = i32((u32(y) + turns * u32(node.twist)) % u32(node.y_len));
    place.x = place.u;
    if SHEARED {
        place.x = i32(u32(place.u + node.shear_bias + node.shear * place.y) % u32(node.x_len));
    }
    return place;
}

fn doubled_index(side: Side, place: Place) -> i32 {
    return place.x * side.x_step + place.y * side.y_step;
}
