//! Strings and source lines, from `OpLine` or from NonSemantic.Shader.DebugInfo.100.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use spirv::Op;

use super::module::{ExtendedSet, Module};
use super::reader::Id;

const DEBUG_SOURCE: u32 = 35;
const DEBUG_LINE: u32 = 103;
const DEBUG_NO_LINE: u32 = 104;

/// A line of the source that a module was compiled from. It prints as `file:line`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine {
    /// The file's name, as the compiler recorded it.
    pub file: Arc<str>,
    /// The line, counted from 1.
    pub line: u32,
}

impl std::fmt::Display for SourceLine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// A module's debug information. It is gathered only for an error or a report, and what is malformed is skipped.
#[derive(Default)]
pub(super) struct DebugInfo {
    /// Each `OpString`, and the name of each `DebugSource`.
    strings: FxHashMap<Id, Arc<str>>,
    /// Where each line starts to apply, in order.
    lines: Vec<(usize, Option<SourceLine>)>,
}

impl DebugInfo {
    pub fn new(module: &Module) -> Self {
        let mut info = Self::default();
        let mut numbers = FxHashMap::default();
        let is_debug = |set| module.extended_sets.get(&Id(set)) == Some(&ExtendedSet::DebugInfo);
        for inst in module.binary.instructions() {
            let place = match (inst.op, inst.operands) {
                (Op::Line, &[file, line, ..]) => Some((file, line)),
                (Op::ExtInst, &[_, _, set, DEBUG_LINE, source, line, ..]) if is_debug(set) => {
                    numbers.get(&line).map(|&line| (source, line))
                }
                (Op::ExtInst, &[_, _, set, DEBUG_NO_LINE, ..]) if is_debug(set) => None,
                (Op::NoLine | Op::FunctionEnd, _) => None,
                (op, operands) => {
                    match (op, operands) {
                        (Op::String, &[id, ..]) => {
                            info.strings.extend(inst.string(1).map(|(text, _)| (Id(id), text.into())));
                        }
                        (Op::ExtInst, &[_, id, set, DEBUG_SOURCE, file, ..]) if is_debug(set) => {
                            info.strings.extend(info.string(Id(file)).map(|name| (Id(id), name)));
                        }
                        (Op::Constant, &[_, id, number]) => _ = numbers.insert(id, number),
                        _ => {}
                    }
                    continue;
                }
            };
            let line = place.and_then(|(file, line)| Some(SourceLine { file: info.string(Id(file))?, line }));
            info.lines.push((inst.offset, line));
        }
        info
    }

    pub fn string(&self, id: Id) -> Option<Arc<str>> {
        self.strings.get(&id).cloned()
    }

    /// The line of the instruction at `offset`: the last one given before it in the same function.
    pub fn line(&self, offset: usize) -> Option<SourceLine> {
        let before = self.lines.partition_point(|&(start, _)| start < offset);
        self.lines[..before].last()?.1.clone()
    }
}
