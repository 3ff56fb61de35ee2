// Spends its time on the two lines that are marked hot, and prints their shares of all.
// Its argument is that time, in seconds.
use std::hint::black_box;

extern "C" {
    fn clock() -> i64;
}

fn seconds() -> f64 {
    unsafe { clock() as f64 / 1e6 }
}

fn mix<'a>(numbers: impl Iterator<Item = &'a u64>, seed: u64) -> u64 {
    numbers.map(|next| next | 8).fold(seed, |sum, next| sum.wrapping_mul(sum) % next) // hot: first
}

fn main() {
    let numbers: Vec<u64> = black_box((1..100_000).collect());
    let limit: f64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let (mut sum, mut spent) = (0u64, [0.0; 2]);

    while spent[0] + spent[1] < limit {
        let start = seconds();
        for _ in 0..3 {
            sum = black_box(mix(numbers.iter(), sum + 3));
        }
        let middle = seconds();
        numbers.iter().for_each(|next| sum = (sum + next * next) / (next | 1)); // hot: second
        black_box(sum);
        spent[0] += middle - start;
        spent[1] += seconds() - middle;
    }
    println!("{:.2} {:.2}", 100.0 * spent[0] / seconds(), 100.0 * spent[1] / seconds());
}
