/* Tests that the run sorter is stable, and that ordered sequences need no general sort. */
#include "io/run_sorter.h"
#include "unit.h"

enum { ROWS = 40000, LONG_ROW = 5, LONG_BYTES = 200000 };

static size_t size_of_row(int64_t number)
{
    return number == LONG_ROW ? LONG_BYTES : sizeof number + (size_t)number % 7;
}

/* A row holds its number, so rows in strictly rising (key, number) are each there once. */
static void check_rows(struct mt_run_sorter *sorter, int64_t (*key_of)(int64_t))
{
    int64_t key, last_key = INT64_MIN, last_number = -1;
    struct mt_str row;
    bool is_right = true;
    for (int i = 0; i < ROWS && is_right; i++) {
        int64_t number;
        is_right = !mt_run_sorter_take(sorter, &key, &row) && row.data;
        if (!is_right)
            break;
        memcpy(&number, row.data, sizeof number);
        is_right = key == key_of(number) && row.size == size_of_row(number) &&
                   (key > last_key || (key == last_key && number > last_number));
        last_key = key;
        last_number = number;
    }
    ck_assert(is_right);
    ck_assert(!mt_run_sorter_take(sorter, &key, &row) && !row.data);
}

static void check_sorting(int64_t (*key_of)(int64_t), size_t runs)
{
    struct mt_context context = {0};
    struct mt_run_sorter sorter = {.others = {.context = &context, .memory_bytes = 90000},
                                   .memory_bytes = 300000};
    for (int64_t number = 0; number < ROWS; number++) {
        char *row;
        if (mt_run_sorter_add(&sorter, key_of(number), size_of_row(number), &row))
            ck_abort();
        memset(row, 0, size_of_row(number));
        memcpy(row, &number, sizeof number);
    }
    ck_assert_uint_eq(sorter.run_count, runs);
    ck_assert_int_eq(sorter.others.spilled > 0, runs == MT_SORTER_RUNS);
    ck_assert(sorter.held.size <= sorter.memory_bytes);
    check_rows(&sorter, key_of);
    mt_run_sorter_rewind(&sorter);
    check_rows(&sorter, key_of);
    mt_run_sorter_deinit(&sorter);
}

static int64_t rising(int64_t number)
{
    return number / 3;
}

static int64_t one_cpu_after_another(int64_t number)
{
    return number % (ROWS / 4) / 3;
}

static int64_t falling(int64_t number)
{
    return -(number % 997);
}

UNIT_TEST(ordered_rows_make_one_run)
{
    check_sorting(rising, 1);
}

UNIT_TEST(each_ordered_sequence_makes_a_run)
{
    check_sorting(one_cpu_after_another, 4);
}

UNIT_TEST(rows_that_fit_no_run_are_sorted_too)
{
    check_sorting(falling, MT_SORTER_RUNS);
}
