package workload

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"slices"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/text/prompt"
	"github.com/inferpace/inferpace/loadtest/plan"
)

const (
	defaultSide = 512
	// tileSide is that of the unit in which JPEG codes a colour image.
	tileSide = 16
)

// JPEG's markers.
const (
	startOfFrame    = "\xff\xc0"
	restartInterval = "\xff\xdd"
	startOfScan     = "\xff\xda"
	endOfImage      = "\xff\xd9"
	firstRestart    = 0xd0
)

// mosaic generates JPEGs of coloured tiles. Encoding a whole image takes some 10 ms, which would limit
// the load. But restart markers make a JPEG's tiles independent, so they are encoded once, and dealt out.
type mosaic struct {
	header []byte
	tiles  [][]byte
	count  int
}

func newMosaic(size plan.ImageSize) *mosaic {
	const differentTiles = 64
	width, height := cmp.Or(size.Width, defaultSide), cmp.Or(size.Height, defaultSide)
	m := &mosaic{count: ((width + tileSide - 1) / tileSide) * ((height + tileSide - 1) / tileSide)}
	r := random.Rand(0, "tiles", 0)
	for range differentTiles {
		header, tile := encodeTile(r)
		m.header, m.tiles = header, append(m.tiles, tile)
	}
	// The frame's height and width follow its marker, length and sample precision.
	frame := m.header[bytes.Index(m.header, []byte(startOfFrame))+5:]
	binary.BigEndian.PutUint16(frame, uint16(height))
	binary.BigEndian.PutUint16(frame[2:], uint16(width))
	const everyTile = restartInterval + "\x00\x04\x00\x01"
	m.header = slices.Insert(m.header, bytes.LastIndex(m.header, []byte(startOfScan)), []byte(everyTile)...)
	return m
}

// generate makes its first tile afresh, so that two seeds differ in their pixels at any size.
func (m *mosaic) generate(seed uint64) prompt.Image {
	r := random.Rand(seed, "pixels", 0)
	_, first := encodeTile(r)
	data := slices.Grow(slices.Concat(m.header, first), m.count*len(first))
	for i := range m.count - 1 {
		data = append(data, 0xff, firstRestart+byte(i%8))
		data = append(data, m.tiles[r.IntN(len(m.tiles))]...)
	}
	return prompt.Image{MediaType: "image/jpeg", Data: append(data, endOfImage...)}
}

// encodeTile draws a colour, with enough grain to give a JPEG about the size of a photograph's.
func encodeTile(r *rand.Rand) (header, tile []byte) {
	const grain = 32
	canvas := image.NewYCbCr(image.Rect(0, 0, tileSide, tileSide), image.YCbCrSubsampleRatio420)
	light, blue, red := byte(32+r.IntN(160)), byte(80+r.IntN(96)), byte(80+r.IntN(96))
	for i := range canvas.Y {
		canvas.Y[i] = light + byte(r.IntN(grain))
	}
	for i := range canvas.Cb {
		canvas.Cb[i], canvas.Cr[i] = blue, red
	}
	var buffer bytes.Buffer
	_ = jpeg.Encode(&buffer, canvas, nil) // a buffer takes every write
	file := bytes.TrimSuffix(buffer.Bytes(), []byte(endOfImage))
	length := bytes.LastIndex(file, []byte(startOfScan)) + len(startOfScan)
	scan := length + int(binary.BigEndian.Uint16(file[length:]))
	return file[:scan:scan], file[scan:]
}
