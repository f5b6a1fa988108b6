//! Every operation, on every type that it takes, with operands that vary, are uniform, or are constants.

use quadrille::ir::{Builder, Constant, Function, Lanes, Op, Space, Type, U32, Value};

use super::{LANE_COUNTS, apply, compare, edge_values, from_words, words_of};

/// The bytes of one operand or result.
const CELL: usize = 8;
/// How many sets of operands are drawn at random, after all pairs of edge values.
const RANDOM_CASES: usize = 512;

/// How a kernel comes by its operands.
#[derive(Clone, Copy, Debug)]
enum Shape {
    Varying,
    Uniform,
    /// This operand is each of its edge values in turn, and the others vary.
    Constant(usize),
}

/// Sets of operands. There is a whole number of batches of them.
fn cases(types: &[Type], shape: Shape, random: &mut fastrand::Rng) -> Vec<Vec<Constant>> {
    let edges: Vec<_> = types.iter().map(|&ty| edge_values(ty)).collect();
    let (listed, drawn) = match shape {
        Shape::Constant(_) => (edges.iter().map(Vec::len).max().unwrap(), 0),
        _ => (edges.iter().take(2).map(Vec::len).product(), RANDOM_CASES),
    };
    let operand = |case: usize, index: usize, random: &mut fastrand::Rng| match (index, shape) {
        _ if case >= listed => Constant::new(types[index], random.u64(..) >> (random.u32(..64) * random.u32(..2))),
        (0, _) | (1, Shape::Constant(_)) => edges[index][case % edges[index].len()],
        (1, _) => edges[1][case / edges[0].len()],
        _ => edges[index][random.usize(..edges[index].len())],
    };
    let count = (listed + drawn).next_multiple_of(Lanes::MAX.count());
    (0..count).map(|case| (0..types.len()).map(|index| operand(case, index, random)).collect()).collect()
}

/// A kernel for records that hold a case's operands and then its results, and the size of a record.
fn kernel(op: Op, types: &[Type], shape: Shape, lanes: Lanes, count: usize) -> (Function, usize) {
    let b = Builder::new(Some(lanes));
    let replacements = match shape {
        Shape::Constant(index) => edge_values(types[index]).into_iter().map(|edge| Some((index, edge))).collect(),
        _ => vec![None],
    };
    let record_size = (types.len() + replacements.len()) * CELL;
    let (lane, step) = if let Shape::Uniform = shape { (b.splat(0), 1) } else { (b.lane_index(), lanes.get()) };
    b.for_each(0, count as u32, step, |first: U32| {
        let record = |space| b.argument().place(space).at((first + lane) * record_size as u32);
        let operand = |(index, &ty)| from_words(ty, record(Space::Constant).plus(index * CELL).load_array());
        let operands: Vec<Value> = types.iter().enumerate().map(operand).collect();
        for (cell, replacement) in (types.len()..).zip(&replacements) {
            let mut operands = operands.clone();
            replacement.inspect(|&(index, constant)| operands[index] = b.constant(constant));
            record(Space::Global).plus(cell * CELL).store_array(words_of(&b, apply(&b, op, &operands)));
        }
    });
    (b.finish(), record_size)
}

fn check_every_operation(shape: Shape, lane_counts: &[Lanes]) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut failures = Vec::new();
    for &op in Op::ALL.iter().filter(|op| !matches!(shape, Shape::Constant(index) if index >= op.arity())) {
        for types in op.operand_types() {
            let cases = cases(&types, shape, &mut random);
            for &lanes in lane_counts {
                let (function, record_size) = kernel(op, &types, shape, lanes, cases.len());
                let mut input = vec![0; cases.len() * record_size];
                for (record, case) in input.chunks_mut(record_size).zip(&cases) {
                    let operands: Vec<_> = case.iter().flat_map(|operand| operand.bits().to_le_bytes()).collect();
                    record[..operands.len()].copy_from_slice(&operands);
                }
                let describe = |fault| format!("{op:?} on {types:?}, in records of {record_size}: {fault}");
                failures.extend(compare(&function, &input).map_err(describe).err());
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn varying_operands() {
    check_every_operation(Shape::Varying, &LANE_COUNTS);
}

#[test]
fn uniform_operands() {
    check_every_operation(Shape::Uniform, &[Lanes::new(16)]);
}

#[test]
fn constant_operands() {
    (0..Op::MAX_ARITY).for_each(|index| check_every_operation(Shape::Constant(index), &[Lanes::new(16)]));
}
