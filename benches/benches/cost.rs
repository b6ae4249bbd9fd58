//! Times every case, and prints our figures beside the fastest peer's.

fn main() {
    let mut bench = benches::Bench::timed();
    benches::cases::all(&mut bench);
    bench.report();
}
