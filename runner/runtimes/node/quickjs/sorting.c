// Many comparators in use are not consistent, such as `a > b ? 1 : -1` on equal items, and then the order
// depends on the algorithm. This one asks what V8's does: whether a later item goes before an earlier one.
// Up to 63 items it asks the very same questions.

#define MAX_INSERTION 63

static bool goes_before(const ValueSlot *later, const ValueSlot *earlier, struct array_sort_context *order)
{
    return js_array_cmp_generic(later, earlier, order) < 0;
}

// Gives the length of the run that the items begin with, and reverses it if it descends.
static size_t take_first_run(ValueSlot *items, size_t count, struct array_sort_context *order)
{
    bool descends = goes_before(&items[1], &items[0], order);
    size_t length = 2;
    while (length < count && goes_before(&items[length], &items[length - 1], order) == descends)
        length++;
    for (size_t low = 0, high = length - 1; descends && low < high; low++, high--) {
        ValueSlot item = items[low];
        items[low] = items[high];
        items[high] = item;
    }
    return length;
}

static void sort_by_insertion(ValueSlot *items, size_t count, struct array_sort_context *order)
{
    for (size_t sorted = take_first_run(items, count, order); sorted < count; sorted++) {
        size_t low = 0, high = sorted;
        while (low < high) {
            size_t middle = low + (high - low) / 2;
            if (goes_before(&items[sorted], &items[middle], order))
                high = middle;
            else
                low = middle + 1;
        }
        ValueSlot item = items[sorted];
        memmove(&items[low + 1], &items[low], (sorted - low) * sizeof item);
        items[low] = item;
    }
}

// `spare` has room for half of the items.
static void sort_by_merging(ValueSlot *items, size_t count, ValueSlot *spare, struct array_sort_context *order)
{
    if (count <= MAX_INSERTION)
        return sort_by_insertion(items, count, order);
    size_t half = count / 2;
    sort_by_merging(items, half, spare, order);
    sort_by_merging(items + half, count - half, spare, order);
    memcpy(spare, items, half * sizeof *items);
    for (size_t left = 0, right = half, done = 0; left < half; done++) {
        bool takes_right = right < count && goes_before(&items[right], &spare[left], order);
        items[done] = takes_right ? items[right++] : spare[left++];
    }
}

static void sort_items(ValueSlot *items, size_t count, struct array_sort_context *order)
{
    if (count < 2)
        return;
    ValueSlot *spare = js_malloc(order->ctx, count / 2 * sizeof *items);
    if (spare)
        sort_by_merging(items, count, spare, order);
    else
        order->exception = 1;
    js_free(order->ctx, spare);
}
