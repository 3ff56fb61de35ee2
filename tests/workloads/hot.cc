// Spends its time on the two lines that are marked hot, and prints their shares of all.
// Its argument is that time, in seconds.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <numeric>
#include <vector>

template <typename Number> static Number mix(const std::vector<Number> &numbers, Number seed)
{
	return std::accumulate(numbers.begin(), numbers.end(), seed, [](Number sum, Number next) { return sum * sum % (next + 7); }); // hot: first
}

int main(int argc, char **argv)
{
	std::vector<unsigned long> numbers(100000);
	unsigned long sum = 0;
	double spent[2] = {};

	std::iota(numbers.begin(), numbers.end(), argc);
	while (spent[0] + spent[1] < atof(argv[1]) * CLOCKS_PER_SEC) {
		const clock_t start = clock();

		for (int i = 0; i < 3; i++)
			sum += mix(numbers, sum + 3);

		const clock_t middle = clock();

		std::for_each(numbers.begin(), numbers.end(), [&](auto next) { sum = (sum + next * next) / (next + 1); }); // hot: second
		asm volatile("" : "+r"(sum) : : "memory");
		spent[0] += middle - start;
		spent[1] += clock() - middle;
	}
	printf("%.2f %.2f\n", 100 * spent[0] / clock(), 100 * spent[1] / clock());
}
