//! "LDR Endpoint Decoding": from a partition's values to its two colours.

type Color = [i32; 4];

const OPAQUE: i32 = 0xff;

/// How many values an endpoint mode takes.
pub(super) fn values(mode: u32) -> u32 {
    2 * (mode / 4 + 1)
}

/// Takes a mode's values from `source`, and gives its endpoints unless it is an HDR mode.
pub(super) fn decode(mode: u32, source: &mut impl Iterator<Item = u8>) -> Option<[[u8; 4]; 2]> {
    let mut v = [0; 8];
    v.iter_mut().zip(source.take(values(mode) as usize)).for_each(|(value, byte)| *value = byte.into());
    let grey = |luminance, alpha| [luminance, luminance, luminance, alpha];
    let scaled = |alphas: [i32; 2]| {
        let [red, green, blue] = [v[0], v[1], v[2]].map(|channel| (channel * v[3]) >> 8);
        [[red, green, blue, alphas[0]], [v[0], v[1], v[2], alphas[1]]]
    };
    // Each channel's two values lie side by side.
    let pairs = [0, 2, 4, 6].map(|index| [v[index], v[index + 1]]);
    let ([red, green, blue, _], offsets) = (pairs, pairs.map(base_and_offset));
    let colors = match mode {
        0 => red.map(|luminance| grey(luminance, OPAQUE)),
        1 => [0, v[1] & 0x3f].map(|offset| grey((v[0] >> 2 | v[1] & 0xc0) + offset, OPAQUE)),
        4 => [0, 1].map(|end| grey(pairs[0][end], pairs[1][end])),
        5 => [0, 1].map(|end| grey(offsets[0][end], offsets[1][end])),
        6 => scaled([OPAQUE; 2]),
        8 => ordered([red, green, blue, [OPAQUE; 2]]),
        9 => ordered([offsets[0], offsets[1], offsets[2], [OPAQUE; 2]]),
        10 => scaled([v[4], v[5]]),
        12 => ordered(pairs),
        13 => ordered(offsets),
        _ => return None,
    };
    Some(colors.map(|color| color.map(|channel| channel.clamp(0, 0xff) as u8)))
}

/// A channel's two ends, from a base that borrows its top bit from a signed 6-bit offset.
fn base_and_offset([base, offset]: [i32; 2]) -> [i32; 2] {
    let base = base >> 1 | offset & 0x80;
    [base, base + ((offset << 25) >> 26)]
}

/// Endpoints that come brightest first are swapped, and have their red and green drawn halfway to their blue.
fn ordered(channels: [[i32; 2]; 4]) -> [Color; 2] {
    let [first, second] = [0, 1].map(|end| channels.map(|channel| channel[end]));
    if second[..3].iter().sum::<i32>() >= first[..3].iter().sum() {
        return [first, second];
    }
    [second, first].map(|[red, green, blue, alpha]| [(red + blue) >> 1, (green + blue) >> 1, blue, alpha])
}
