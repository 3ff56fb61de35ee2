#include "check.h"
#include "machine/cpulist.h"

static struct cpulist parsed(const char *text)
{
	struct cpulist list;

	CHECK_OK(cpulist_parse(&test_arena, text, &list));
	return list;
}

static struct cpulist random_list(void)
{
	struct cpulist list = {0};

	for (uint64_t runs = random_below(8); runs--;) {
		int cpu = (int)random_below(random_below(2) ? 12 : 9000);

		for (uint64_t length = 1 + random_below(4); length--;)
			cpulist_add(&test_arena, &list, cpu++);
	}
	return list;
}

TEST(a_list_keeps_its_order)
{
	const struct cpulist list = parsed(" 6, 0-2 ,4-5,8191\n");

	CHECK_EQUAL(list.count, 7);
	CHECK_TEXT(cpulist_format(&test_arena, &list), "6,0-2,4,5,8191");
	CHECK_EQUAL(parsed("").count, 0);
}

TEST(a_formatted_list_reads_back)
{
	for (int round = 0; round < 1000; round++) {
		const struct cpulist list = random_list();
		const struct cpulist again = parsed(cpulist_format(&test_arena, &list));

		CHECK_EQUAL(again.count, list.count);
		for (size_t i = 0; i < list.count; i++)
			CHECK_EQUAL(again.ids[i], list.ids[i]);
	}
}

TEST(sorting_keeps_each_cpu_once)
{
	for (int round = 0; round < 1000; round++) {
		const struct cpulist list = random_list();
		const struct cpulist sorted = cpulist_sorted(&test_arena, &list);

		for (size_t i = 0; i < sorted.count; i++) {
			CHECK(!i || sorted.ids[i - 1] < sorted.ids[i]);
			CHECK(cpulist_has(&list, sorted.ids[i]));
			CHECK_EQUAL(cpulist_find(&sorted, sorted.ids[i]), i);
		}
		CHECK_EQUAL(cpulist_within(&test_arena, &list, &sorted).count, list.count);
		CHECK(cpulist_find(&sorted, 9999) == NO_INDEX);
	}
}

TEST(bad_lists_name_their_fault)
{
	struct cpulist list;

	CHECK_FAILS(cpulist_parse(&test_arena, "0,,1", &list), "a number at character 3");
	CHECK_FAILS(cpulist_parse(&test_arena, "0-", &list), "a number at character 3");
	CHECK_FAILS(cpulist_parse(&test_arena, "-1", &list), "a number at character 1");
	CHECK_FAILS(cpulist_parse(&test_arena, "0 1", &list), "a comma at character 3");
	CHECK_FAILS(cpulist_parse(&test_arena, "3-1", &list), "backwards");
	CHECK_FAILS(cpulist_parse(&test_arena, "4294967296", &list), "highest");
	CHECK_FAILS(cpulist_parse(&test_arena, "0-65535,0", &list), "more than 65536");
}

TEST(a_thread_is_confined_and_freed)
{
	const struct cpulist all = cpulist_of_thread(&test_arena, 0);

	CHECK(all.count > 0);
	CHECK_OK(cpulist_pin(&(struct cpulist){&all.ids[all.count - 1], 1}, 0));

	const struct cpulist one = cpulist_of_thread(&test_arena, 0);

	CHECK_OK(cpulist_pin(&all, 0));
	CHECK_EQUAL(one.count, 1);
	CHECK_EQUAL(one.ids[0], all.ids[all.count - 1]);
}
