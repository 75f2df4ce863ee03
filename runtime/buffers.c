#include "runtime/buffers.h"

#include <openwork/backend.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#endif

/* Capacities come in four classes for each power of two, which bounds what a pool can hoard when
 * the sizes keep growing. A request takes an idle block of up to four times its class. */
enum { STEPS = 4, SMALLEST_SHIFT = 6, LARGEST_SHIFT = 56, REACH = 2 * STEPS };
enum { N_CLASSES = (LARGEST_SHIFT - SMALLEST_SHIFT + 3) * STEPS, HUGE_PAGE = 2 << 20 };

typedef struct Block {
    struct Block *next;
    struct Pool *pool;
    unsigned size_class;
    void *memory;
} Block;

typedef struct Pool {
    OwAllocator allocator;
    pthread_mutex_t lock;
    Block *idle[N_CLASSES]; /* Stacks: the block that came back last is the warmest. */
    GHashTable *starts;     /* The memory of every block, idle or not. */
    size_t in_use;
    bool closed;
} Pool;

static size_t capacity_of(unsigned size_class)
{
    return (size_t)(STEPS + size_class % STEPS) << (size_class / STEPS + SMALLEST_SHIFT - 2);
}

static unsigned class_of(size_t size)
{
    if (size <= capacity_of(0))
        return 0;
    const unsigned shift = g_bit_storage(size - 1) - 1;
    return (shift - SMALLEST_SHIFT) * STEPS + (unsigned)((size - 1) >> (shift - 2)) % STEPS + 1;
}

static Block *block_new(Pool *pool, unsigned size_class)
{
    size_t capacity = capacity_of(size_class);
    const bool huge = capacity >= HUGE_PAGE / 2;
    if (huge)
        capacity = (capacity + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    void *memory = NULL;
    if (posix_memalign(&memory, huge ? HUGE_PAGE : OW_BUFFER_ALIGNMENT, capacity) != 0)
        return NULL;
    if (huge)
        madvise(memory, capacity, MADV_HUGEPAGE);
    Block *block = g_new(Block, 1);
    *block = (Block){.pool = pool, .size_class = size_class, .memory = memory};
    g_hash_table_add(pool->starts, memory);
    return block;
}

static void block_free(Block *block)
{
    g_hash_table_remove(block->pool->starts, block->memory);
    free(block->memory);
    g_free(block);
}

static void drop_idle(Pool *pool)
{
    for (size_t i = 0; i < N_CLASSES; i++) {
        while (pool->idle[i]) {
            Block *block = pool->idle[i];
            pool->idle[i] = block->next;
            block_free(block);
        }
    }
}

/* The pool goes with the last of its owner and its blocks. */
static void unlock(Pool *pool)
{
    const bool unused = pool->closed && pool->in_use == 0;
    pthread_mutex_unlock(&pool->lock);
    if (unused) {
        pthread_mutex_destroy(&pool->lock);
        g_hash_table_unref(pool->starts);
        g_free(pool);
    }
}

static void give_back(void *data)
{
    Block *block = data;
    Pool *pool = block->pool;
    ASAN_POISON_MEMORY_REGION(block->memory, capacity_of(block->size_class));
    pthread_mutex_lock(&pool->lock);
    pool->in_use--;
    if (pool->closed) {
        block_free(block);
    } else {
        block->next = pool->idle[block->size_class];
        pool->idle[block->size_class] = block;
    }
    unlock(pool);
}

static Block *find_block(Pool *pool, unsigned size_class)
{
    for (unsigned i = size_class; i <= size_class + REACH; i++) {
        Block *block = pool->idle[i];
        if (block) {
            pool->idle[i] = block->next;
            return block;
        }
    }
    Block *block = block_new(pool, size_class);
    if (block)
        return block;
    drop_idle(pool);
    return block_new(pool, size_class);
}

static GBytes *lend(OwAllocator *self, size_t size, OwError **error)
{
    Pool *pool = (Pool *)self;
    Block *block = NULL;
    if ((uint64_t)size >> (LARGEST_SHIFT - 1) == 0) {
        pthread_mutex_lock(&pool->lock);
        block = find_block(pool, class_of(size + OW_BUFFER_ALIGNMENT));
        pool->in_use += block != NULL;
        pthread_mutex_unlock(&pool->lock);
    }
    if (!block) {
        g_autofree char *needed = ow_format_bytes((double)size);
        g_set_error(error, OW_ERROR, OW_ERROR_LIMIT, "out of memory: cannot allocate %s", needed);
        return NULL;
    }
    ASAN_POISON_MEMORY_REGION(block->memory, capacity_of(block->size_class));
    ASAN_UNPOISON_MEMORY_REGION(block->memory, size + OW_BUFFER_ALIGNMENT);
    return g_bytes_new_with_free_func(block->memory, size, give_back, block);
}

OwAllocator *ow_buffer_pool_new(void)
{
    Pool *pool = g_new0(Pool, 1);
    pool->allocator.alloc = lend;
    pool->starts = g_hash_table_new(NULL, NULL);
    pthread_mutex_init(&pool->lock, NULL);
    return &pool->allocator;
}

bool ow_buffer_pool_has(OwAllocator *allocator, const void *memory)
{
    Pool *pool = (Pool *)allocator;
    pthread_mutex_lock(&pool->lock);
    const bool found = g_hash_table_contains(pool->starts, memory);
    pthread_mutex_unlock(&pool->lock);
    return found;
}

void ow_buffer_pool_free(OwAllocator *allocator)
{
    Pool *pool = (Pool *)allocator;
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closed = true;
    drop_idle(pool);
    unlock(pool);
}
