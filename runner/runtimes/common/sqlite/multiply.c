// Clang calls this for a product of 128 bits. It is in a compiler's own library, which is not linked.

#include <stdint.h>

typedef union {
    __int128 whole;
    struct {
        uint64_t low, high;
    };
} Wide;

// The optimiser would recognise the product, and call this function for it.
__attribute__((optnone)) __int128 __multi3(__int128 left, __int128 right) {
    Wide a = {left}, b = {right}, product;
    uint64_t a_low = (uint32_t)a.low, a_high = a.low >> 32;
    uint64_t b_low = (uint32_t)b.low, b_high = b.low >> 32;
    uint64_t first = a_high * b_low + (a_low * b_low >> 32);
    uint64_t second = a_low * b_high + (uint32_t)first;
    product.low = a.low * b.low;
    product.high = a_high * b_high + (first >> 32) + (second >> 32) + a.high * b.low + a.low * b.high;
    return product.whole;
}
