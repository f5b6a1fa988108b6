//! Subgroup operations under divergence, against a model that sees the executing invocations of eight.

use super::{awkward_bits, function, map};

const SIZE: usize = 8;

/// The executing invocations' places and values, and this invocation's.
struct View {
    active: Vec<(u64, u64)>,
    place: u64,
    x: u64,
}

impl View {
    fn values(&self, keep: impl Fn(u64) -> bool) -> impl Iterator<Item = u64> {
        self.active.iter().filter(move |(place, _)| keep(*place)).map(|&(_, x)| x)
    }

    fn all(&self) -> impl Iterator<Item = u64> {
        self.values(|_| true)
    }

    /// The value at a place, which is undefined unless that invocation executes.
    fn at(&self, place: u64) -> Option<u64> {
        self.values(|other| other == place).next()
    }

    fn ballot(&self) -> u64 {
        self.active.iter().map(|(place, x)| (x & 1) << place).sum()
    }
}

type Model = fn(&View) -> Option<u64>;

const OPERATIONS: &[(&str, Model)] = &[
    ("gl_SubgroupSize + gl_NumSubgroups * 16", |_| Some(8 + 4 * 16)),
    ("gl_SubgroupGeMask.x + gl_SubgroupLtMask.x * 256 + gl_SubgroupGtMask.y", |v| {
        Some(256 - (1 << v.place) + ((1 << v.place) - 1) * 256)
    }),
    ("subgroupElect()", |v| Some((v.active[0].0 == v.place).into())),
    ("subgroupAll(x > 200)", |v| Some(v.all().all(|x| x > 200).into())),
    ("subgroupAny(x < 200)", |v| Some(v.all().any(|x| x < 200).into())),
    ("subgroupAllEqual(double(x >> 63))", |v| Some(v.all().all(|x| x >> 63 == v.x >> 63).into())),
    ("subgroupBallot(odd).x", |v| Some(v.ballot())),
    ("subgroupInverseBallot(uvec4(0x35))", |v| Some(0x35 >> v.place & 1)),
    ("subgroupBallotExclusiveBitCount(subgroupBallot(odd))", |v| Some(v.values(|p| p < v.place).map(|x| x & 1).sum())),
    ("subgroupBallotFindMSB(subgroupBallot(odd))", |v| v.ballot().checked_ilog2().map(u64::from)),
    ("subgroupBroadcastFirst(x)", |v| v.all().next()),
    ("subgroupBroadcast(odd, 5)", |v| v.at(5).map(|x| x & 1)),
    ("subgroupShuffle(x, uint(x >> 2) & 7)", |v| v.at(v.x >> 2 & 7)),
    ("subgroupShuffleXor(x, 6)", |v| v.at(v.place ^ 6)),
    ("subgroupShuffleUp(x, 3)", |v| v.at(v.place.wrapping_sub(3))),
    ("subgroupShuffleDown(x, 2)", |v| v.at(v.place + 2)),
    ("subgroupQuadBroadcast(x, 2)", |v| v.at(v.place & 4 | 2)),
    ("subgroupQuadSwapDiagonal(x)", |v| v.at(v.place ^ 3)),
    ("subgroupAdd(x)", |v| v.all().reduce(u64::wrapping_add)),
    ("subgroupMul(uint(x))", |v| v.all().reduce(u64::wrapping_mul).map(|x| x & 0xffff_ffff)),
    ("int64_t(subgroupMin(int8_t(x)))", |v| v.all().map(|x| x as i8).min().map(|x| x as u64)),
    ("subgroupMax(float16_t(x & 1023))", |v| v.all().map(|x| x & 1023).max()),
    ("subgroupXor(odd)", |v| Some(u64::from(v.ballot().count_ones()) & 1)),
    ("subgroupInclusiveAdd(float(x & 255))", |v| Some(v.values(|p| p <= v.place).map(|x| x & 255).sum())),
    ("subgroupExclusiveAnd(x)", |v| Some(v.values(|p| p < v.place).fold(u64::MAX, |all, x| all & x))),
    ("subgroupClusteredOr(x, 4)", |v| v.values(|p| p / 4 == v.place / 4).reduce(|any, x| any | x)),
];

#[test]
fn operations_see_only_the_executing_invocations() {
    let count = OPERATIONS.len();
    let results: Vec<String> = OPERATIONS.iter().map(|(text, _)| format!("uint64_t({text})")).collect();
    // Invocations leave the loop in different rounds, and only those that leave together see each other.
    let source = format!(
        "uint64_t[{count}] f(uint64_t x) {{
            bool odd = (x & 1) == 1;
            for (uint64_t round = 0; ; round++) if (round == x % 3 / 2) return uint64_t[]({});
        }}",
        results.join(", ")
    );
    let inputs = awkward_bits(512);
    let stage = function("uint64_t", &format!("uint64_t[{count}]"), &source);
    let found: Vec<[u64; OPERATIONS.len()]> = map(&stage, &inputs);
    for (subgroup, found) in inputs.chunks(SIZE).zip(found.chunks(SIZE)) {
        for ((place, &x), found) in (0..).zip(subgroup).zip(found) {
            let active = (0..).zip(subgroup.iter().copied()).filter(|(_, other)| other % 3 / 2 == x % 3 / 2).collect();
            let view = View { active, place, x };
            for ((text, model), &found) in OPERATIONS.iter().zip(found) {
                assert!(model(&view).is_none_or(|expected| found == expected), "{text} at {place} of {subgroup:?}");
            }
        }
    }
}
