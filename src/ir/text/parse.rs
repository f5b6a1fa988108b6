//! Reads the text form, through the builder: so what it gives is already folded and numbered.

use std::str::FromStr;
use std::sync::Arc;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::print::word;
use crate::ir::{
    Access, AtomicOp, Bounds, Builder, Constant, DataId, Effect, Element, Function, ImportId, Inst, Label, Lanes,
    Local, Op, Slot, Space, Type, Types, Value, Values,
};

impl FromStr for Function {
    type Err = String;

    /// # Panics
    /// As the builder does, if operands have the wrong types.
    fn from_str(text: &str) -> Result<Self, String> {
        let lines = text.lines().zip(1..).map(|(line, number)| (number, Words::of(line)));
        let mut lines = lines.filter(|line| !line.1.0.is_empty()).peekable();
        let lanes = lines.next_if(|line| line.1.0[0] == "lanes").and_then(|line| line.1.0.get(1)?.parse().ok());
        let b = Builder::new(lanes.map(Lanes::new));
        let mut parser = Parser { b: &b, values: FxHashMap::default(), labels: FxHashMap::default(), open: Vec::new() };
        for (number, mut words) in lines {
            parser
                .line(&mut words)
                .ok_or_else(|| format!("line {number} makes no sense at {:?}", words.0.join(" ")))?;
        }
        if parser.open.is_empty() { Ok(b.finish()) } else { Err("a construct is not closed".into()) }
    }
}

/// What is left of a line.
struct Words<'t>(Vec<&'t str>);

/// Names with their types.
type Definitions<'t> = Vec<(&'t str, Type)>;

impl<'t> Words<'t> {
    fn of(line: &'t str) -> Self {
        Self(line.split([' ', ',']).filter(|word| !word.is_empty()).collect())
    }

    fn next(&mut self) -> Option<&'t str> {
        (!self.0.is_empty()).then(|| self.0.remove(0))
    }

    fn skip(&mut self, expected: &str) -> bool {
        self.0.first() == Some(&expected) && self.next().is_some()
    }

    fn number<T: FromStr>(&mut self) -> Option<T> {
        self.next()?.parse().ok()
    }

    fn entity<E: EntityRef>(&mut self) -> Option<E> {
        Some(E::new(self.next()?.get(1..)?.parse().ok()?))
    }

    fn one_of<T: Copy + std::fmt::Debug>(&mut self, choices: &[T]) -> Option<T> {
        let text = self.next()?;
        choices.iter().copied().find(|choice| word(choice) == text)
    }

    fn definitions(&mut self) -> Option<Definitions<'t>> {
        let mut definitions = Vec::new();
        while let Some(name) = self.0.first().and_then(|word| word.strip_suffix(':')) {
            self.next();
            definitions.push((name, self.one_of(&Type::ALL)?));
        }
        Some(definitions)
    }

    fn bounds(&mut self) -> Option<Bounds> {
        let (text, each) = (self.next()?, [false, true].map(|wraps| Bounds::CheckedEach { wraps }));
        [Bounds::Checked, Bounds::Trusted, Bounds::Executing].into_iter().chain(each).find(|b| b.to_string() == text)
    }

    /// An access to `count` elements, or with none to as many as follow its place.
    fn access(&mut self, count: Option<usize>) -> Option<Access> {
        let mut access = Access {
            space: self.one_of(&[Space::Constant, Space::Thread, Space::Global])?,
            bounds: self.bounds()?,
            element: self.one_of(&[Element::U8, Element::U16, Element::I32, Element::F32, Element::I64])?,
            displacement: self.number()?,
            count: 0,
        };
        access.count = count.or(self.0.len().checked_sub(access.place_operands()))? as u8;
        Some(access)
    }

    fn inst(&mut self, name: &str, results: usize) -> Option<Inst> {
        use Inst::*;
        let op = |name: &str| self::Op::ALL.iter().copied().find(|op| op.name() == name);
        Some(match name {
            "import" => {
                Import(self.entity::<ImportId>()?, self.one_of(&[Effect::Pure, Effect::Reads, Effect::Writes])?)
            }
            "swizzle" => Swizzle(<[u8; 4]>::try_from(self.next()?.as_bytes()).ok()?.map(|digit| digit % 4)),
            "data_address" => DataAddress(self.entity::<DataId>()?),
            "local_address" => LocalAddress(self.entity::<Local>()?),
            "load" => Load(self.access(Some(results))?),
            "store" => Store(self.access(None)?),
            "atomic" => {
                let update = match self.next()? {
                    "exchange" => AtomicOp::Exchange,
                    "compare_exchange" => AtomicOp::CompareExchange,
                    name => AtomicOp::Apply(op(name)?),
                };
                Atomic(update, self.access(Some(1))?)
            }
            "prefetch" => Prefetch(self.number()?),
            "load_slot" => LoadSlot(self.entity::<Slot>()?),
            "store_slot" => StoreSlot(self.entity()?),
            "clear_slot" => ClearSlot(self.entity()?),
            _ => {
                let bare =
                    [LaneIndex, Active, Any, First, Shuffle, Ballot, Alike, Argument, Fence, Barrier, Abandon, Call];
                op(name).map(Op).or(bare.into_iter().find(|inst| inst.to_string() == name))?
            }
        })
    }
}

fn constant(text: &str) -> Option<Constant> {
    let suffixed = Type::ALL.into_iter().find_map(|ty| Some((text.strip_suffix(ty.name())?, ty)));
    let (digits, ty) = suffixed.unwrap_or((text, Type::I32));
    Some(match (digits.strip_prefix('#'), ty) {
        (Some(bits), _) => Constant::new(ty, bits.parse().ok()?),
        (_, Type::F32) => digits.parse::<f32>().ok()?.into(),
        (_, Type::F64) => digits.parse::<f64>().ok()?.into(),
        _ => digits
            .parse::<bool>()
            .map(Constant::from)
            .or(digits.parse::<i64>().map(|n| Constant::new(ty, n as u64)))
            .ok()?,
    })
}

struct Parser<'b, 't> {
    b: &'b Builder,
    values: FxHashMap<&'t str, Value>,
    labels: FxHashMap<&'t str, Label>,
    /// The results of each open construct.
    open: Vec<Definitions<'t>>,
}

impl<'t> Parser<'_, 't> {
    fn operands(&self, words: &mut Words) -> Option<Values> {
        let mut values = Values::new();
        while let Some(&text) = words.0.first().filter(|&&text| text != "{") {
            values.push(self.values.get(text).copied().or_else(|| Some(self.b.constant(constant(text)?)))?);
            words.next();
        }
        Some(values)
    }

    fn define(&mut self, definitions: Definitions<'t>, make: impl FnOnce(&[Type]) -> Values) {
        let types: Types = definitions.iter().map(|definition| definition.1).collect();
        self.values.extend(definitions.into_iter().map(|definition| definition.0).zip(make(&types)));
    }

    fn line(&mut self, words: &mut Words<'t>) -> Option<()> {
        let (b, results) = (self.b, words.definitions()?);
        if words.0.get(1) == Some(&"=") {
            // Slots, blocks and tables are numbered in the order that they are declared.
            words.next();
        }
        words.skip("=");
        match words.next()? {
            "slot" => _ = b.slot(words.number()?),
            "local" => _ = b.local(words.number()?),
            "table" => _ = b.table(&std::iter::from_fn(|| words.number()).collect::<Arc<[u8]>>()),
            "}" if words.skip("else") => b.begin_else(),
            "}" => {
                let results = self.open.pop()?;
                self.define(results, |types| b.end(types));
            }
            "exit" => b.exit(*self.labels.get(words.next()?)?, &self.operands(words)?),
            "repeat" => b.repeat(&self.operands(words)?),
            "return" | "unreachable" => {}
            keyword @ ("scope" | "if" | "loop" | "batches") => {
                let (name, args) = (words.next()?, self.operands(words)?);
                let (label, params) = match keyword {
                    "scope" => (b.begin_scope(), Values::new()),
                    "if" => (b.begin_if(*args.first()?), Values::new()),
                    "loop" => b.begin_loop(&args),
                    _ => {
                        let (label, batch) = b.begin_batches(b.as_constant(*args.first()?)?.bits() as u32);
                        (label, Values::from_slice(&[batch]))
                    }
                };
                words.skip("{").then_some(())?;
                self.define(words.definitions()?, |_| params);
                self.labels.insert(name, label);
                self.open.push(results);
            }
            name => {
                let (inst, args) = (words.inst(name, results.len())?, self.operands(words)?);
                self.define(results, |types| b.emit(inst, &args, types));
            }
        }
        Some(())
    }
}
