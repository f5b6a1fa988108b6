//! A system that says no.

/// Makes the calling thread's system calls of one kind fail if an `argument` has any of some `bits`. Gives whether it could.
pub fn refuse(call: libc::c_long, argument: usize, bits: u32) -> bool {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, seccomp_data};
    let step = |code: u32, k: u32, jf: u8| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let argument = std::mem::offset_of!(seccomp_data, args) + argument * size_of::<u64>();
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, std::mem::offset_of!(seccomp_data, nr) as u32, 0),
        step(BPF_JMP | BPF_JEQ, call as u32, 3),
        step(BPF_LD | BPF_W | BPF_ABS, argument as u32, 0),
        step(BPF_JMP | BPF_JSET, bits, 1),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EACCES as u32, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: these options take these arguments, and the filter outlives the call that copies it.
    let is_set = unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize) == 0
            && libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER as usize, &raw const filter) == 0
    };
    if !is_set {
        crate::backends::announce_skip("a refusal: this system has no seccomp filters");
    }
    is_set
}
