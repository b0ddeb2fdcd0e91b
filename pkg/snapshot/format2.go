package snapshot

// Format 2 is specified in docs/formats.md. This file writes and reads a whole snapshot, with these layers below it:
//
//	format2_stream.go   a file is a stream of blocks, each compressed by itself
//	format2_part.go     a block is a tree of named parts
//	format2_shared.go   the texts and address shifts that a block's parts share
//	format2_codec.go    a part holds the values of one field
//	format2_record.go   a structure is a list of fields
//	format2_table.go    long lists are spread over blocks
//	format2_fields*.go  the fields of each structure: add a new one there

import (
	"bufio"
	"errors"
	"io"
	"runtime"
	"sync"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"
)

// The first block has these parts, besides its share of each table.
const (
	jobPart   = "job"
	sizesPart = "sizes"
)

// mostPasses bounds the work that each block causes, whatever it holds.
const mostPasses = 1 << 12

// workerCount bounds the buffers in use, and leaves some of a large login node to others.
func workerCount() int {
	const mostWorkers = 16
	return min(runtime.GOMAXPROCS(0), mostWorkers)
}

// writeFormat2 gives the same bytes however many processors there are.
func writeFormat2(w io.Writer, s *Snapshot) error {
	blocks := 1
	writers := make([]tableWriter, len(tables))
	for i, t := range tables {
		writers[i] = t.writer(s)
		blocks = max(blocks, writers[i].blocks())
	}
	encoders := make([]*snapshotEncoder, min(workerCount(), blocks))
	for i := range encoders {
		encoders[i] = newSnapshotEncoder(s, writers)
	}
	packer, err := newPacker(len(encoders))
	if err != nil {
		return err
	}

	for first := 0; first < blocks; first += len(encoders) {
		busy := encoders[:min(len(encoders), blocks-first)]
		var group sync.WaitGroup
		for i, encoder := range busy {
			group.Go(func() { encoder.encodeBlock(first+i, packer) })
		}
		group.Wait()
		for _, encoder := range busy {
			if err := encoder.packed.writeTo(w); err != nil {
				return err
			}
		}
	}
	return packedBlock{}.writeTo(w)
}

// snapshotEncoder makes one block at a time, and reuses its buffers.
type snapshotEncoder struct {
	block        *blockEncoder
	encodeJob    func()
	encodeTables []func(number int)
	content      []byte
	// packed is the last block made.
	packed packedBlock
}

func newSnapshotEncoder(s *Snapshot, writers []tableWriter) *snapshotEncoder {
	block := newBlockEncoder()
	job := block.root.add(jobPart)
	sizes := block.root.add(sizesPart)
	e := &snapshotEncoder{block: block}
	e.encodeJob = func() {
		encode := jobFields.Encoder(block, job)
		encode(s, &Snapshot{})
		block.endItem(job.add(shiftsPart))
		for i, writer := range writers {
			writer.putSizes(sizes.add(tables[i].partName()))
		}
	}
	for _, writer := range writers {
		e.encodeTables = append(e.encodeTables, writer.bind(block))
	}
	return e
}

func (e *snapshotEncoder) encodeBlock(number int, packer *zstd.Encoder) {
	e.block.startBlock()
	if number == 0 {
		e.encodeJob()
	}
	for _, encode := range e.encodeTables {
		encode(number)
	}
	e.content = e.block.root.pruned().marshal(e.content[:0])
	e.packed = packedBlock{data: packer.EncodeAll(e.content, e.packed.data[:0]), unpackedSize: len(e.content)}
}

func readFormat2(source *bufio.Reader, budget *memoryBudget) (*Snapshot, error) {
	d := &snapshotDecoder{stream: &blockStream{source: source, budget: budget}, snapshot: &Snapshot{}}
	first := &unpacker{stream: d.stream, pools: pools{}}
	defer first.close()
	if err := d.decodeFirstBlock(first); err != nil {
		return nil, err
	}

	var group errgroup.Group
	group.Go(func() error { return d.decodeBlocks(first) })
	for range workerCount() - 1 {
		group.Go(func() error {
			u := &unpacker{stream: d.stream, pools: pools{}}
			defer u.close()
			return d.decodeBlocks(u)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	for _, t := range d.tables {
		if err := t.checkFilled(); err != nil {
			return nil, err
		}
	}
	return d.snapshot, nil
}

type snapshotDecoder struct {
	stream   *blockStream
	snapshot *Snapshot
	tables   []tableReader
}

// decodeFirstBlock also makes room for what all the other blocks hold.
func (d *snapshotDecoder) decodeFirstBlock(u *unpacker) error {
	content, found, err := u.next()
	if err != nil {
		return err
	}
	if !found {
		return errors.New("it has no block")
	}
	block, err := newBlockDecoder(content, d.stream.budget, u.pools)
	if err != nil {
		return err
	}
	if err := d.decodeJob(block); err != nil {
		return err
	}
	if err := d.reserveTables(block.root.find(sizesPart)); err != nil {
		return err
	}
	return d.decodeTables(block)
}

func (d *snapshotDecoder) decodeJob(block *blockDecoder) error {
	job := block.root.find(jobPart)
	decode := jobFields.Decoder(block, job)
	if block.err != nil {
		return block.err
	}
	block.startItem(job.find(shiftsPart))
	decode(d.snapshot)
	if len(d.snapshot.Passes) > mostPasses {
		return errors.New("it has more than 4,096 passes")
	}
	return nil
}

func (d *snapshotDecoder) reserveTables(sizes *part) error {
	for _, t := range tables {
		reader := t.reader(d.snapshot, sizes.find(t.partName()))
		if err := d.stream.justify(reader.bytesNeeded()); err != nil {
			return err
		}
		if err := reader.reserve(d.stream.budget); err != nil {
			return err
		}
		d.tables = append(d.tables, reader)
	}
	return nil
}

// decodeBlocks takes blocks until there are no more. Several goroutines run it at once.
func (d *snapshotDecoder) decodeBlocks(u *unpacker) error {
	// If this goroutine fails, the others need not go on. If it does not, the stream has ended anyway.
	defer d.stream.abandon()
	for {
		content, found, err := u.next()
		if err != nil || !found {
			return err
		}
		block, err := newBlockDecoder(content, d.stream.budget, u.pools)
		if err != nil {
			return err
		}
		if err := d.decodeTables(block); err != nil {
			return err
		}
	}
}

func (d *snapshotDecoder) decodeTables(block *blockDecoder) error {
	decoders := make([]func() error, len(d.tables))
	for i, t := range d.tables {
		decoders[i] = t.bind(block)
	}
	if err := block.root.checkSkipped(); err != nil {
		return err
	}
	if block.err != nil {
		return block.err
	}
	for _, decode := range decoders {
		if err := decode(); err != nil {
			return err
		}
	}
	return block.root.checkDecoded()
}
