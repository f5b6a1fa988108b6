//! Writes the text form. Values and labels are numbered in the order that they appear.

use std::fmt::{self, Display, Formatter};

use cranelift_entity::SecondaryMap;

use super::list;
use crate::ir::{
    Access, AtomicOp, Bounds, Constant, Element, End, Function, Inst, Kind, Label, RegionId, Scalar, Stmt, Type, Value,
    descend,
};

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(lanes) = self.lanes {
            writeln!(f, "lanes {}", lanes.get())?;
        }
        self.slots.iter().try_for_each(|(slot, cells)| writeln!(f, "{slot} = slot {cells}"))?;
        self.locals.iter().try_for_each(|(local, bytes)| writeln!(f, "{local} = local {bytes}"))?;
        self.data.iter().try_for_each(|(data, bytes)| writeln!(f, "{data} = table {}", list(bytes.iter())))?;
        Printer { function: self, f, values: Numbers::default(), labels: Numbers::default() }.region(Function::BODY, 0)
    }
}

/// Gives each entity the next number when it is first asked for.
struct Numbers<K: cranelift_entity::EntityRef>(SecondaryMap<K, Option<usize>>, usize);

impl<K: cranelift_entity::EntityRef> Default for Numbers<K> {
    fn default() -> Self {
        Self(SecondaryMap::new(), 0)
    }
}

impl<K: cranelift_entity::EntityRef> Numbers<K> {
    fn of(&mut self, key: K) -> K {
        let Self(numbers, next) = self;
        K::new(*numbers[key].get_or_insert_with(|| std::mem::replace(next, *next + 1)))
    }
}

struct Printer<'a, 'f> {
    function: &'a Function,
    f: &'a mut Formatter<'f>,
    values: Numbers<Value>,
    labels: Numbers<Label>,
}

impl Printer<'_, '_> {
    fn region(&mut self, region: RegionId, depth: usize) -> fmt::Result {
        let region = &self.function.regions[region];
        region.stmts.iter().try_for_each(|stmt| self.statement(stmt, depth))?;
        let end = match region.end {
            End::Exit(label) => format!("exit {}", self.labels.of(label)),
            End::Repeat => "repeat".into(),
            End::Return => "return".into(),
            End::Unreachable => "unreachable".into(),
        };
        let passed = self.operands(&region.passed);
        self.line(depth, &[&end, &passed])
    }

    fn statement(&mut self, stmt: &Stmt, depth: usize) -> fmt::Result {
        let results = if stmt.results.is_empty() { String::new() } else { self.definitions(&stmt.results) + " =" };
        let args = self.operands(&stmt.args);
        let Inst::Construct(label) = stmt.inst else {
            return self.line(depth, &[&results, &stmt.inst.to_string(), &args]);
        };
        let construct = &self.function.constructs[label];
        let keyword = match construct.kind {
            Kind::Scope(_) => "scope",
            Kind::If(..) => "if",
            Kind::Loop(_) => "loop",
            Kind::Batches(_) => "batches",
        };
        let (label, params) = (self.labels.of(label).to_string(), self.definitions(&construct.params));
        self.line(depth, &[&results, keyword, &label, &args, "{", &params])?;
        for (i, region) in construct.kind.regions().enumerate() {
            if i > 0 {
                self.line(depth, &["} else {"])?;
            }
            descend(|| self.region(region, depth + 1))?;
        }
        self.line(depth, &["}"])
    }

    fn operands(&mut self, values: &[Value]) -> String {
        list(values.iter().map(|&value| match self.function.constant(value) {
            Some(constant) => constant.to_string(),
            None => self.values.of(value).to_string(),
        }))
    }

    fn definitions(&mut self, values: &[Value]) -> String {
        list(values.iter().map(|&value| format!("{}: {}", self.values.of(value), self.function.ty(value).name())))
    }

    fn line(&mut self, depth: usize, words: &[&str]) -> fmt::Result {
        let words: Vec<&str> = words.iter().copied().filter(|word| !word.is_empty()).collect();
        writeln!(self.f, "{}{}", "  ".repeat(depth), words.join(" "))
    }
}

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (bits, name) = (self.bits(), self.ty().name());
        match self.ty() {
            Type::Bool => write!(f, "{}", bits == 1),
            Type::I32 => write!(f, "{}", self.signed()),
            Type::I64 => write!(f, "{}{name}", self.signed()),
            Type::F32 if !f32::with_bits(bits).is_nan() => write!(f, "{:?}{name}", f32::with_bits(bits)),
            Type::F64 if !f64::with_bits(bits).is_nan() => write!(f, "{:?}{name}", f64::with_bits(bits)),
            Type::F32 | Type::F64 => write!(f, "#{bits}{name}"),
        }
    }
}

/// The name of a variant that has no fields, in lower case.
pub(super) fn word(variant: impl fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

impl Display for Element {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&word(self))
    }
}

impl Display for Bounds {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Bounds::CheckedEach { wraps } => f.write_str(if *wraps { "each_offset" } else { "each_displacement" }),
            _ => f.write_str(&word(self)),
        }
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {} +{}", word(self.space), self.bounds, self.element, self.displacement)
    }
}

impl Display for Inst {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Inst::Op(op) => f.write_str(op.name()),
            Inst::Construct(label) => write!(f, "construct {label}"),
            Inst::Import(import, effect) => write!(f, "import {import} {}", word(effect)),
            Inst::LaneIndex => f.write_str("lane_index"),
            Inst::Swizzle([a, b, c, d]) => write!(f, "swizzle {a}{b}{c}{d}"),
            Inst::DataAddress(data) => write!(f, "data_address {data}"),
            Inst::LocalAddress(local) => write!(f, "local_address {local}"),
            Inst::Load(access) => write!(f, "load {access}"),
            Inst::Store(access) => write!(f, "store {access}"),
            Inst::Atomic(AtomicOp::Apply(op), access) => write!(f, "atomic {} {access}", op.name()),
            Inst::Atomic(AtomicOp::Exchange, access) => write!(f, "atomic exchange {access}"),
            Inst::Atomic(AtomicOp::CompareExchange, access) => write!(f, "atomic compare_exchange {access}"),
            Inst::Prefetch(quads) => write!(f, "prefetch {quads}"),
            Inst::LoadSlot(slot) => write!(f, "load_slot {slot}"),
            Inst::StoreSlot(slot) => write!(f, "store_slot {slot}"),
            Inst::ClearSlot(slot) => write!(f, "clear_slot {slot}"),
            Inst::Active
            | Inst::Any
            | Inst::First
            | Inst::Shuffle
            | Inst::Ballot
            | Inst::Alike
            | Inst::Argument
            | Inst::Fence
            | Inst::Barrier
            | Inst::Abandon
            | Inst::Call => f.write_str(&word(self)),
        }
    }
}
