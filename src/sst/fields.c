#include "fabmark/random.h"
#include "fabmark/sst.h"

static void absorb(struct fm_sst_layout *layout, uint64_t value)
{
	layout->fingerprint = fm_scramble(layout->fingerprint + FM_RANDOM_STEP + value);
}

struct fm_sst_field fm_sst_layout_add(struct fm_sst_layout *layout, const char *name,
				      uint64_t element_size, uint64_t count)
{
	uint64_t offset = fm_round_up(layout->size, sizeof(uint64_t));

	for (; *name; name++)
		absorb(layout, (unsigned char)*name);
	absorb(layout, element_size);
	absorb(layout, count);
	if (element_size > FM_SST_MAX_ROW || count > FM_SST_MAX_ROW ||
	    offset + element_size * count > FM_SST_MAX_ROW) {
		layout->size = FM_SST_MAX_ROW + 1;
		return (struct fm_sst_field){0};
	}
	layout->size = offset + element_size * count;
	return (struct fm_sst_field){(uint32_t)offset, (uint32_t)element_size, (uint32_t)count};
}
