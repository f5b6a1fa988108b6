//! Follows merge instructions to nest a function's blocks.
//!
//! Each merge block and continue target gets a scope that ends just before it, so a branch to it is an exit. Any other
//! block has one predecessor and is laid out in place of the branch. An exit that falling off the end of the current
//! construct would reach anyway is left out, and so is a scope that no exit names: `if` and `else` need neither.

use std::mem;

use spirv::Op;

use super::blocks::Graph;
use super::switch::Switch;
use super::{Label, Step, Test, TypeIndex};
use crate::spirv::error::{Result, error};
use crate::spirv::limits;
use crate::spirv::reader::Instruction;

/// A run of steps under construction. Cases are written as runs of their own, and ordered afterwards.
pub(super) type RunId = usize;

pub(super) enum Item {
    Step(Step),
    /// The end of a scope, which is dropped with its start if no exit names it.
    EndScope(Label),
    Include(RunId),
}

/// What a branch to a block means while a construct is open.
#[derive(Clone, Copy)]
enum Target {
    Exit(Label),
    /// Falls through to a case of the open switch at this depth.
    Case {
        switch: usize,
        case: usize,
    },
}

#[derive(Clone, Copy, Default)]
struct Uses {
    exits: usize,
    reached: bool,
}

/// Where a block is laid out.
#[derive(Clone, Copy)]
struct Position {
    /// The scope whose end is reached by running off the end of the innermost construct.
    falls_to: Option<Label>,
    depth: u64,
}

enum Task {
    Push(Step),
    /// Branches to a block.
    Goto(usize, Position),
    /// Lays out a block.
    Enter(usize, Position),
    /// Ends the scope before `block`, and goes on with the block at `then` if it is reachable.
    Close {
        block: usize,
        label: Label,
        shadowed: Option<Target>,
        then: Option<Position>,
    },
    /// Starts the next case of the innermost switch, or ends the switch.
    NextCase {
        depth: u64,
    },
}

/// A switch whose cases are being laid out.
struct OpenSwitch<'a> {
    switch: Switch<'a>,
    /// The run that the switch itself is in.
    outer: RunId,
    /// The scope whose end follows the switch.
    merge: Option<Label>,
    /// The case in hand, and the scope around it.
    current: Option<(usize, Label)>,
}

struct Structurer<'a> {
    graph: &'a Graph<'a>,
    types: &'a TypeIndex,
    runs: Vec<Vec<Item>>,
    run: RunId,
    labels: Vec<Uses>,
    targets: Vec<Option<Target>>,
    visited: Vec<bool>,
    switches: Vec<OpenSwitch<'a>>,
    /// What is left to do, last first.
    tasks: Vec<Task>,
}

pub(super) fn steps(graph: &Graph<'_>, types: &TypeIndex) -> Result<Vec<Step>> {
    let mut this = Structurer {
        graph,
        types,
        runs: vec![vec![Item::Step(Step::Scope(Label::FUNCTION))]],
        run: 0,
        labels: vec![Uses::default()],
        targets: vec![None; graph.blocks.len()],
        visited: vec![false; graph.blocks.len()],
        switches: Vec::new(),
        tasks: vec![Task::Enter(0, Position { falls_to: Some(Label::FUNCTION), depth: 0 })],
    };
    while let Some(task) = this.tasks.pop() {
        this.perform(task)?;
    }
    this.runs[0].push(Item::EndScope(Label::FUNCTION));
    Ok(this.flatten())
}

impl<'a> Structurer<'a> {
    fn perform(&mut self, task: Task) -> Result<()> {
        match task {
            Task::Push(step) => self.push(step),
            Task::Goto(block, at) => match self.label_for(block)? {
                Some(label) => self.exit(label, at),
                None => self.enter(block, at)?,
            },
            Task::Enter(block, at) => self.enter(block, at)?,
            Task::Close { block, label, shadowed, then } => {
                self.runs[self.run].push(Item::EndScope(label));
                self.targets[block] = shadowed;
                if self.labels[label.0 as usize].reached {
                    self.tasks.extend(then.map(|at| Task::Goto(block, at)));
                }
            }
            Task::NextCase { depth } => self.next_case(depth)?,
        }
        Ok(())
    }

    fn push(&mut self, step: Step) {
        self.runs[self.run].push(Item::Step(step));
    }

    /// Schedules `tasks` to run in order, before any that are waiting.
    fn then<const N: usize>(&mut self, tasks: [Task; N]) {
        self.tasks.extend(tasks.into_iter().rev());
    }

    fn start_scope(&mut self) -> Label {
        let label = Label(self.labels.len() as u32);
        self.labels.push(Uses::default());
        self.push(Step::Scope(label));
        label
    }

    /// Opens the scope that ends before `block`. It closes after the tasks that are scheduled next.
    fn open(&mut self, block: usize, then: Option<Position>) -> Label {
        let label = self.start_scope();
        let shadowed = self.targets[block].replace(Target::Exit(label));
        self.tasks.push(Task::Close { block, label, shadowed, then });
        label
    }

    /// The scope that a branch to `block` exits, if any.
    fn label_for(&mut self, block: usize) -> Result<Option<Label>> {
        Ok(match self.targets[block] {
            None => None,
            Some(Target::Exit(label)) => Some(label),
            Some(Target::Case { switch, case }) => {
                let open = &mut self.switches[switch];
                let (current, label) = open.current.expect("cases are targets only while one is open");
                open.switch.fall_through(current, case)?;
                Some(label)
            }
        })
    }

    fn exit(&mut self, label: Label, at: Position) {
        let uses = &mut self.labels[label.0 as usize];
        uses.reached = true;
        if at.falls_to != Some(label) {
            uses.exits += 1;
            self.push(Step::Exit(label));
        }
    }

    fn enter(&mut self, index: usize, mut at: Position) -> Result<()> {
        let graph = self.graph;
        let block = &graph.blocks[index];
        let branch = block.terminator;
        if mem::replace(&mut self.visited[index], true) {
            let label = block.label;
            let rule = "two branches reach it, yet it is no merge block or continue target";
            return Err(branch.blame(error!(Malformed, "control flow at block {label} is not structured: {rule}")));
        }
        limits::check(at.depth, limits::FLOW_DEPTH, "the nesting of control flow").map_err(|e| branch.blame(e))?;

        if let Some(merge) = block.merge.filter(|merge| merge.op == Op::LoopMerge) {
            at = self.open_loop(index, merge, at)?;
        }
        self.push(Step::Run(block.body.clone()));
        self.runs[self.run].extend(block.assignments.iter().cloned().map(Item::Step));
        let selection = block.merge.filter(|merge| merge.op == Op::SelectionMerge);
        if let Some(merge) = selection {
            at = Position { falls_to: Some(self.open(graph.target(merge, 0)?, Some(at))), depth: at.depth + 1 };
        }

        match branch.op {
            Op::Branch => self.tasks.push(Task::Goto(graph.target(branch, 0)?, at)),
            Op::BranchConditional => self.branch(branch, selection.is_some(), at)?,
            Op::Switch => self.open_switch(branch, at)?,
            // An invocation that gets here after all must not run on into code whose operands it lacks.
            Op::Unreachable => self.exit(Label::FUNCTION, at),
            _ => {
                self.push(Step::Finish(branch.offset));
                if matches!(branch.op, Op::Return | Op::ReturnValue) {
                    self.exit(Label::FUNCTION, at);
                }
            }
        }
        Ok(())
    }

    /// Opens `scope { loop { scope { scope { body } continue construct } } } merge`, and gives the body's position.
    fn open_loop(&mut self, header: usize, merge: Instruction<'_>, at: Position) -> Result<Position> {
        self.open(self.graph.target(merge, 0)?, Some(at));
        self.push(Step::Loop);
        self.tasks.push(Task::Push(Step::End));
        let mut inside = Position { falls_to: Some(self.open(header, None)), depth: at.depth + 1 };
        let continue_target = self.graph.target(merge, 1)?;
        if continue_target != header {
            inside.falls_to = Some(self.open(continue_target, Some(inside)));
        }
        Ok(inside)
    }

    fn branch(&mut self, branch: Instruction<'_>, merges: bool, at: Position) -> Result<()> {
        let (yes, no) = (self.graph.target(branch, 1)?, self.graph.target(branch, 2)?);
        if yes == no {
            self.tasks.push(Task::Goto(yes, at));
            return Ok(());
        }
        let (yes_label, no_label) = (self.label_for(yes)?, self.label_for(no)?);
        let falls = |label: Option<Label>| label.is_some() && label == at.falls_to;
        let exits = |label: Option<Label>| label.is_some() && !falls(label);
        // The arm inside the `if` is one that exits if there is one, and otherwise one with something to do.
        let inverted =
            !exits(yes_label) && (exits(no_label) || if merges { falls(yes_label) } else { falls(no_label) });
        let (first, second) = if inverted { (no, yes) } else { (yes, no) };
        let (first_label, second_label) = if inverted { (no_label, yes_label) } else { (yes_label, no_label) };
        self.push(Step::If { branch: branch.offset, test: Test::Is(!inverted) });
        if first_label.is_some() {
            let nested = Position { falls_to: None, ..at };
            self.then([Task::Goto(first, nested), Task::Push(Step::End), Task::Goto(second, at)]);
            return Ok(());
        }
        let at = Position { depth: at.depth + u64::from(!merges), ..at };
        if falls(second_label) {
            self.then([Task::Goto(first, at), Task::Push(Step::End), Task::Goto(second, at)]);
        } else {
            self.then([Task::Goto(first, at), Task::Push(Step::Else), Task::Goto(second, at), Task::Push(Step::End)]);
        }
        Ok(())
    }

    fn open_switch(&mut self, branch: Instruction<'a>, at: Position) -> Result<()> {
        let mut switch = Switch::read(branch, self.graph, self.types.wide.contains(&branch.id(0)?))?;
        for (index, case) in switch.cases.iter_mut().enumerate() {
            case.has_body = self.targets[case.block].is_none();
            self.targets[case.block].get_or_insert(Target::Case { switch: self.switches.len(), case: index });
        }
        self.switches.push(OpenSwitch { switch, outer: self.run, merge: at.falls_to, current: None });
        self.tasks.push(Task::NextCase { depth: at.depth });
        Ok(())
    }

    fn next_case(&mut self, depth: u64) -> Result<()> {
        let mut open = self.switches.pop().expect("the task was scheduled with its switch");
        let mut next = 0;
        if let Some((case, label)) = open.current {
            let run = &mut self.runs[self.run];
            // Whoever takes a final `break` may as well run off the end of the switch.
            if let (Some(&Item::Step(Step::Exit(target))), true) = (run.last(), open.switch.ends_chain(case))
                && Some(target) == open.merge
            {
                run.pop();
                self.labels[target.0 as usize].exits -= 1;
            }
            run.push(Item::EndScope(label));
            next = case + 1;
        }
        let Some(case) = open.switch.cases.get_mut(next) else {
            self.run = open.outer;
            open.switch.cases.iter().filter(|case| case.has_body).for_each(|case| self.targets[case.block] = None);
            let default_target = self.targets[open.switch.default_block()];
            let skips_default = matches!(default_target, Some(Target::Exit(label)) if Some(label) == open.merge);
            return open.switch.lay_out(skips_default, &mut self.runs[self.run]);
        };
        self.run = self.runs.len();
        self.runs.push(Vec::new());
        case.run = self.run;
        let label = self.start_scope();
        let at = Position { falls_to: Some(label), depth };
        let body = if case.has_body { Task::Enter(case.block, at) } else { Task::Goto(case.block, at) };
        self.then([body, Task::NextCase { depth }]);
        self.switches.push(OpenSwitch { current: Some((next, label)), ..open });
        Ok(())
    }

    fn flatten(mut self) -> Vec<Step> {
        let mut steps = Vec::new();
        let mut open = vec![mem::take(&mut self.runs[0]).into_iter()];
        while let Some(run) = open.last_mut() {
            match run.next() {
                None => drop(open.pop()),
                Some(Item::Include(run)) => open.push(mem::take(&mut self.runs[run]).into_iter()),
                Some(Item::Step(Step::Scope(label)) | Item::EndScope(label))
                    if self.labels[label.0 as usize].exits == 0 => {}
                Some(Item::EndScope(_)) => steps.push(Step::End),
                Some(Item::Step(step)) => steps.push(step),
            }
        }
        steps
    }
}
