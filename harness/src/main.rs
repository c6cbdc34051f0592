//! The `mcproof` program.

// Building and parsing JSON is mostly small allocations, and their speed limits the fuzzing rate.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    mcproof::cli::main()
}
