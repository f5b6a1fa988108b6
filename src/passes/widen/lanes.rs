//! What widening does through rows of scratch memory: slots, calls, and whatever must go one lane at a time.

use smallvec::smallvec;

use super::Widener;
use super::site::Site;
use crate::ir::wide::{self, Class, Edge, Spot, WORD};
use crate::ir::{Op, Slot, Type, Value};

/// A slot of more cells than this is cleared by a loop.
const STRAIGHT_CLEAR_LIMIT: u32 = 8;

const SCALAR_WORD: Class = Class::Scalar(Type::I32);

impl Widener<'_> {
    /// Where a slot starts: cell after cell, a row each.
    fn slot_start(&mut self, slot: Slot) -> Spot {
        let bytes = self.function.slots[slot] as usize * self.out.row_size() as usize;
        *self.slots[slot].get_or_insert_with(|| {
            self.frames.allocate(bytes).unwrap_or_else(|| self.out.fixed_spot(self.arena.allocate(bytes)))
        })
    }

    /// Where a slot's cell is, for an index that the builder has kept inside it.
    fn cell(&mut self, slot: Slot, index: Value) -> Spot {
        let (start, row) = (self.slot_start(slot), self.out.row_size());
        if let Some(index) = self.function.constant(index) {
            return Spot { displacement: start.displacement + index.bits() as u32 * row, ..start };
        }
        let (index, first_row) = if self.shapes.is_uniform(index) {
            (self.scalar(index), start.offset)
        } else {
            (self.vector(index), super::spread(&mut self.out, &[start.offset], WORD))
        };
        let rows = self.out.op_with(Op::Shl, index, row.ilog2());
        Spot { offset: self.out.op(Op::Add, &[rows, first_row]), ..start }
    }

    pub(super) fn load_slot(&mut self, slot: Slot, index: Value, result: Value) {
        let cell = self.cell(slot, index);
        let vector = self.out.restore(Class::Vector(self.function.ty(result)), cell);
        self.define_vector(result, vector);
    }

    pub(super) fn store_slot(&mut self, slot: Slot, index: Value, value: Value) {
        let (cell, vector) = (self.cell(slot, index), self.vector(value));
        self.out.save(vector, cell, self.mask);
    }

    pub(super) fn clear_slot(&mut self, slot: Slot) {
        let (start, row, zero) = (self.slot_start(slot), self.out.row_size(), self.out.vector(0u32));
        let cells = self.function.slots[slot];
        if cells <= STRAIGHT_CLEAR_LIMIT {
            let spots = (0..cells).map(|cell| Spot { displacement: start.displacement + cell * row, ..start });
            return spots.for_each(|spot| self.out.save(zero, spot, self.mask));
        }
        let (each, end) = (self.out.block(&[SCALAR_WORD]), self.out.block(&[]));
        let last = self.out.op_with(Op::Add, start.offset, (cells - 1).wrapping_mul(row));
        self.out.jump(each, smallvec![start.offset]);
        let offset = self.out.enter(each)[0];
        self.out.save(zero, Spot { offset, ..start }, self.mask);
        let (more, next) = (self.out.op(Op::Ne, &[offset, last]), self.out.op_with(Op::Add, offset, row));
        self.out.branch(more, Edge { to: each, args: smallvec![next] }, end.into());
        self.out.enter(end);
    }

    /// The positions of `count` adjacent rows that the current statement has to itself.
    fn rows(&mut self, count: usize) -> impl Iterator<Item = u32> + Clone + use<> {
        let row = self.out.row_size();
        if self.lane_rows.1 < count as u32 {
            self.lane_rows = (self.arena.allocate(count * row as usize), count as u32);
        }
        (self.lane_rows.0..).step_by(row as usize)
    }

    fn save_row(&mut self, word: wide::Value, row: u32) {
        let spot = self.out.fixed_spot(row);
        self.out.save(word, spot, None);
    }

    fn restore_rows(&mut self, ty: Type, rows: &mut impl Iterator<Item = u32>) -> wide::Value {
        let positions: Vec<u32> = rows.take(ty.cells() as usize).collect();
        let spot = self.out.fixed_spot(positions[0]);
        self.out.restore(Class::Vector(ty), spot)
    }

    /// The offset in a row of the lowest lane in `bits`.
    fn lowest_lane(&mut self, bits: wide::Value) -> wide::Value {
        let lane = self.out.pure(wide::Inst::LowestBit, &[bits], SCALAR_WORD);
        self.out.op_with(Op::Shl, lane, WORD.ilog2())
    }

    /// An `I32` vector with the value that one of the executing lanes has in `vector`.
    pub(super) fn of_an_executing_lane(&mut self, vector: wide::Value) -> wide::Value {
        let (row, mask) = (self.rows(1).next().expect("there is a row"), self.mask());
        self.save_row(vector, row);
        let bits = self.out.mask_bits(mask);
        let spot = Spot { offset: self.lowest_lane(bits), displacement: row };
        let value = self.out.restore(SCALAR_WORD, spot);
        self.out.splat(&[value])
    }

    pub(super) fn call(&mut self, args: &[Value], results: &[Value]) {
        let mut rows = self.rows(results.len().max(args.len()));
        for (vector, row) in self.vectors(&args[2..]).into_iter().zip(rows.clone()) {
            self.save_row(vector, row);
        }
        let cells = self.out.op_with(Op::Add, self.out.scratch(), u64::from(self.lane_rows.0));
        let (function, context, mask) = (self.scalar(args[0]), self.scalar(args[1]), self.mask());
        let operands = [function, context, cells, self.out.scalar(self.lanes), self.out.mask_bits(mask)];
        self.out.emit(wide::Inst::Call, &operands, &[]);
        for &result in results {
            let vector = self.restore_rows(self.function.ty(result), &mut rows);
            self.define_vector(result, vector);
        }
    }

    /// Runs `each` on the scalar base, offset and operands of each executing lane that is inside its object, lowest
    /// first, and gives vectors of its results, with zeros in the other lanes. Floats are passed as their bits.
    pub(super) fn by_lanes(
        &mut self,
        site: Site,
        operands: &[Value],
        types: &[Type],
        each: impl FnOnce(&mut wide::Builder, wide::Value, wide::Value, &[wide::Value]) -> wide::Values,
    ) -> wide::Values {
        let inputs: Vec<Value> = [site.base, site.offset].iter().chain(operands).copied().collect();
        let result_rows = types.iter().map(|ty| ty.cells() as usize).sum();
        let rows = self.rows(result_rows + 2 * inputs.len());
        let zero = self.out.vector(0u32);
        rows.clone().take(result_rows).for_each(|row| self.save_row(zero, row));

        // Each input is a scalar already, or waits in rows.
        let mut free_rows = rows.clone().skip(result_rows);
        let mut stage = |input: Value| -> Result<wide::Value, Vec<u32>> {
            if self.shapes.is_uniform(input) {
                return Ok(self.scalar(input));
            }
            let vector = self.vector(input);
            let words = self.out.split_words(vector).into_iter().zip(&mut free_rows);
            Err(words.inspect(|&(word, row)| self.save_row(word, row)).map(|(_, row)| row).collect())
        };
        let staged: Vec<_> = inputs.iter().map(|&input| stage(input)).collect();
        let offsets = self.offsets(site);
        let mask = self.inside(site, offsets).map(|inside| self.masked(inside)).unwrap_or_else(|| self.mask());

        let (start, end, bits) = (self.out.block(&[SCALAR_WORD]), self.out.block(&[]), self.out.mask_bits(mask));
        self.again_if_any(bits, start, end);
        let bits = self.out.enter(start)[0];
        self.out.open_scope();
        let offset = self.lowest_lane(bits);
        let scalars = staged.into_iter().map(|input| {
            input.unwrap_or_else(|rows| {
                let words =
                    rows.into_iter().map(|row| self.out.restore(SCALAR_WORD, Spot { offset, displacement: row }));
                let words: wide::Values = words.collect();
                self.out.join_words(&words, if words.len() == 2 { Type::I64 } else { Type::I32 })
            })
        });
        let scalars: wide::Values = scalars.collect();
        let own_offset = self.out.op_with(Op::Add, scalars[1], site.step);
        let results = each(&mut self.out, scalars[0], own_offset, &scalars[2..]);
        let words: wide::Values = results.into_iter().flat_map(|result| self.out.split_words(result)).collect();
        words
            .into_iter()
            .zip(rows.clone())
            .for_each(|(w, displacement)| self.out.save(w, Spot { offset, displacement }, None));
        let below = self.out.op_with(Op::Add, bits, u32::MAX);
        let rest = self.out.op(Op::And, &[bits, below]);
        self.again_if_any(rest, start, end);
        self.out.close_scope();

        self.out.enter(end);
        let mut rows = rows;
        types.iter().map(|&ty| self.restore_rows(ty, &mut rows)).collect()
    }

    fn again_if_any(&mut self, bits: wide::Value, start: wide::Block, end: wide::Block) {
        let any = self.out.op_with(Op::Ne, bits, 0u32);
        self.out.branch(any, Edge { to: start, args: smallvec![bits] }, end.into());
    }
}
