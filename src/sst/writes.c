/* Carries rings by one-sided writes. */
#include "sst/table.h"

static void prepare(struct fm_sst *table, struct fm_sst_link *link)
{
	uint64_t key = link->signalled.key;
	struct fm_transfer_spec spec = {
		.op = FM_OP_WRITE,
		.size = link->frame_bytes,
		.peer = link->peer,
		.descriptor = link->region.descriptor,
	};

	fm_transfer_prepare(&link->signalled, link->endpoint, &spec);
	spec.style = FM_STYLE_INJECT;
	spec.size = table->inject_limit;
	fm_transfer_prepare(&link->inject, link->endpoint, &spec);
	link->signalled.key = key;
	link->inject.key = key;
}

static void refused(struct fm_sst *table, struct fm_sst_link *link, ssize_t result)
{
	if (result == FM_AGAIN)
		table->view.retries++;
	else if (result == FM_WEDGED)
		fm_sst_abandon_port(table, link->port);
	else
		fm_sst_freeze_link(table, link, fm_fabric_strerror(result));
}

/* Writes to the place that `twin` has here: both ends lay a link's memory out alike. */
static inline bool write_to(struct fm_sst *table, struct fm_sst_link *link, const void *twin,
			    void *from, size_t size)
{
	bool injects = size <= table->inject_limit;
	struct fm_transfer *transfer = injects ? &link->inject : &link->signalled;
	struct fm_sst_slot *slot = injects ? NULL : link->free_slots;

	if (!injects && !slot)
		return false;
	transfer->length = size;
	transfer->remote_address =
		link->remote_start + (uint64_t)((const char *)twin - link->memory.start);

	ssize_t result = table->guard.armed ? fm_guarded_post(transfer, from, slot)
					    : fm_post(transfer, from, slot);

	if (FM_UNLIKELY(result != 0)) {
		refused(table, link, result);
		return false;
	}
	if (slot)
		link->free_slots = slot->next;
	return true;
}

static uint64_t note_check(uint64_t beat, uint64_t consumed)
{
	return fm_ring_sum_first(0, beat, consumed, 0);
}

/* Notes take turns at several places, so that a late one does not hide a newer one. */
static void read_notes(struct fm_sst *table, struct fm_sst_link *link)
{
	(void)table;
	for (const struct fm_sst_note *note = link->notes_in; note < link->notes_in + FM_SST_NOTES;
	     note++) {
		uint64_t beat = fm_landed(&note->beat);
		uint64_t consumed = fm_landed(&note->consumed);

		if (beat <= link->beat_in || fm_landed(&note->check) != note_check(beat, consumed))
			continue;
		link->beat_in = beat;
		link->heard = true;
		fm_sst_take_credit(link, (uint32_t)consumed);
	}
}

static void tell(struct fm_sst *table, struct fm_sst_link *link)
{
	uint64_t beat = link->beat_out + 1;
	struct fm_sst_note *note = &link->notes_out[beat % FM_SST_NOTES];

	*note = (struct fm_sst_note){note_check(beat, link->consumed), beat, link->consumed, 0};
	if (!write_to(table, link, &link->notes_in[beat % FM_SST_NOTES], note, sizeof(*note)))
		return;
	link->beat_out = beat;
	link->told = link->consumed;
	link->untold = 0;
	link->must_tell = false;
}

static bool has_credit(struct fm_sst *table, struct fm_sst_link *link)
{
	if (FM_LIKELY(!fm_frames_full(&link->frames)))
		return true;
	read_notes(table, link);
	fm_frames_retire(&link->frames, link->confirmed);
	return !fm_frames_full(&link->frames);
}

static void flush(struct fm_sst *table, struct fm_sst_link *link)
{
	while (link->sent < link->staged) {
		uint64_t offset = fm_ring_offset(&link->out, link->sent);
		uint64_t size = FM_MIN(link->staged - link->sent, link->out.size - offset);

		size = FM_MIN(size, link->frame_bytes);
		if (!has_credit(table, link) ||
		    !write_to(table, link, link->in.bytes + offset, link->out.bytes + offset, size))
			return;
		fm_frames_add(&link->frames, (struct fm_sst_frame){link->sent, (uint32_t)size});
		link->sent += size;
	}
	fm_frames_retire(&link->frames, link->confirmed);
	if (link->staged_credit == link->consumed) {
		link->told = link->consumed;
		link->untold = 0;
	}
}

static void finished(struct fm_sst *table, struct fm_sst_slot *slot,
		     const struct fm_completion *completion, const struct fm_cq_fault *fault)
{
	fm_sst_push_slot(&slot->link->free_slots, slot);
	if (!completion)
		fm_sst_freeze_link(table, slot->link, fault->cause);
}

const struct fm_sst_carrier fm_sst_writes = {prepare, flush, tell, read_notes, finished};
