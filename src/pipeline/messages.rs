//! What shaders print, and what the checking mode finds in them.
//!
//! Each [`Report`] that a shader imports becomes a call to [`deliver`], which words a [`Message`] for each lane.

use std::fmt;
use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use quadrille_runtime::abi::HostFunction;
use rustc_hash::FxHashMap;

use super::printf;
use crate::ir::{Inst, Values};
use crate::spirv::{Binding, Finding, Import, Report, Shader, SourceLine, Stage};

/// One check gives so many messages in a device's life, since a fault tends to hit thousands of invocations.
const FAULTS_PER_CHECK: u32 = 4;

/// Something that an invocation printed, or a fault that it made.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// Whether it comes from the checking mode, rather than from `debugPrintfEXT`.
    pub is_fault: bool,
    /// What was printed, or what is wrong.
    pub text: String,
    /// The shader's name.
    pub shader: Arc<str>,
    /// The instruction's offset in the module, in words.
    pub word_offset: usize,
    /// The instruction's source line, if the module has debug information.
    pub line: Option<SourceLine>,
    /// Who ran the instruction.
    pub invocation: Invocation,
}

/// One run of a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Invocation {
    /// A vertex shader's `VertexIndex` and `InstanceIndex`.
    Vertex(u32, u32),
    /// A fragment shader's pixel.
    Pixel(u32, u32),
    /// A compute shader's `GlobalInvocationId`.
    Compute([u32; 3]),
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.line {
            Some(line) => write!(f, "{line}: ")?,
            None => write!(f, "word {}: ", self.word_offset)?,
        }
        write!(f, "{} ({}, ", self.text, self.shader)?;
        match self.invocation {
            Invocation::Vertex(index, instance) => write!(f, "vertex {index} of instance {instance})"),
            Invocation::Pixel(x, y) => write!(f, "pixel {x}, {y})"),
            Invocation::Compute([x, y, z]) => write!(f, "invocation {x}, {y}, {z})"),
        }
    }
}

type Listener = Mutex<Option<mpsc::Sender<Message>>>;

/// The context of the calls that make one report in a named shader.
struct Site {
    report: Report,
    shader: Arc<str>,
    stage: Stage,
    listener: Arc<Listener>,
    faults: AtomicU32,
}

/// What a shader's calls point to. It must outlive the kernels that make them.
#[derive(Default)]
pub struct Sites(FxHashMap<Report, Arc<Site>>);

/// Where a device's messages go.
#[derive(Default)]
pub struct Messages {
    listener: Arc<Listener>,
}

impl Messages {
    /// Sends messages to the receiver for as long as it lives, in place of the standard streams.
    pub fn listen(&self) -> mpsc::Receiver<Message> {
        let (sender, receiver) = mpsc::channel();
        *self.listener.lock() = Some(sender);
        receiver
    }

    /// Turns a shader's reports into calls.
    pub fn link(&self, shader: &mut Shader, name: &str) -> Sites {
        let mut sites = Sites::default();
        if !shader.imports.values().any(|import| matches!(import, Import::Report(_))) {
            return sites;
        }
        let name = Arc::<str>::from(name);
        shader.function = shader.function.replacing(|b, inst, operands| {
            let Inst::Import(id, _) = inst else { return None };
            let Import::Report(report) = &shader.imports[id] else { return None };
            let site = Arc::as_ptr(sites.0.entry(report.clone()).or_insert_with(|| {
                let (report, listener) = (report.clone(), self.listener.clone());
                Arc::new(Site { report, shader: name.clone(), stage: shader.stage, listener, faults: 0.into() })
            }));
            let addresses = [(deliver as HostFunction as *const ()).expose_provenance(), site.expose_provenance()];
            let mut args: Values = addresses.into_iter().map(|address| b.constant(address as u64)).collect();
            args.push(b.constant(operands.len() as u32));
            args.extend_from_slice(operands);
            Some(b.emit(Inst::Call, &args, &[]))
        });
        sites
    }
}

/// # Safety
/// `context` is a live [`Site`]. `cells` has a row that counts a report's operands, and then a row for each.
unsafe extern "C" fn deliver(context: u64, cells: *mut u32, lanes: u32, mask: u32) {
    // SAFETY: the caller promises it.
    let site = unsafe { &*std::ptr::with_exposed_provenance::<Site>(context as usize) };
    for lane in (0..lanes).filter(|lane| mask >> lane & 1 != 0) {
        // SAFETY: only the rows that the caller promises are asked for.
        let word = |row: u32| unsafe { *cells.add((row * lanes + lane) as usize) };
        site.send(&(1..=word(0)).map(word).collect::<Vec<_>>());
    }
}

impl Site {
    fn send(&self, operands: &[u32]) {
        let Self { report, shader, stage, .. } = self;
        let is_fault = !matches!(report.finding, Finding::Print { .. });
        let count = |faults| (faults < FAULTS_PER_CHECK).then_some(faults + 1);
        if is_fault && self.faults.try_update(Ordering::Relaxed, Ordering::Relaxed, count).is_err() {
            return;
        }
        let Some((&who, words)) = operands.split_first_chunk::<{ Report::INVOCATION_WORDS }>() else { return };
        let invocation = match stage {
            Stage::Vertex => Invocation::Vertex(who[0], who[1]),
            Stage::Fragment => Invocation::Pixel(who[0], who[1]),
            Stage::Compute => Invocation::Compute(who),
        };
        let (text, shader, line) = (describe(&report.finding, words), shader.clone(), report.line.clone());
        let message = Message { is_fault, text, shader, word_offset: report.word_offset, line, invocation };
        let unheard = match &*self.listener.lock() {
            Some(sender) => sender.send(message).err().map(|refused| refused.0),
            None => Some(message),
        };
        // A closed stream is no reason to stop the shader.
        _ = match unheard {
            Some(fault) if is_fault => writeln!(std::io::stderr(), "quadrille: {fault}"),
            Some(print) => writeln!(std::io::stdout(), "{}", print.text.strip_suffix('\n').unwrap_or(&print.text)),
            None => Ok(()),
        };
    }
}

fn describe(finding: &Finding, words: &[u32]) -> String {
    let bound = |Binding { set, binding }| format!("at set {set}, binding {binding}");
    match *finding {
        Finding::Print { ref format, ref kinds } => {
            let bits = words.as_chunks().0.iter().map(|&[low, high]| u64::from(high) << 32 | u64::from(low));
            printf::format(format, kinds.iter().copied().zip(bits))
        }
        Finding::Index { length } => format!("index {} is outside an array of {length}", words[0] as i32),
        Finding::Access(binding) => {
            let place = binding.map_or("behind a variable pointer".to_owned(), bound);
            format!("an access at byte {} leaves the {} bytes {place}", words[0], words[1])
        }
        Finding::Texel(binding) => {
            let (at, size) = bytemuck::cast_slice::<_, i32>(words).split_at(words.len() / 2);
            format!("texel {at:?} is outside the image of size {size:?} {}", bound(binding))
        }
        Finding::NanColor => "NaN is written to a colour output".to_owned(),
    }
}
