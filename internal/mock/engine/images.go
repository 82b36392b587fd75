package engine

import "container/list"

// imageCache is the multimodal cache: the hashes of the images that were encoded most recently.
type imageCache struct {
	size   int
	places map[uint64]*list.Element
	// order runs from the least recently used.
	order list.List
}

// visit caches the images, and returns how many of them it held already.
func (c *imageCache) visit(images []uint64) (hits int) {
	for _, image := range images {
		if place, ok := c.places[image]; ok {
			c.order.MoveToBack(place)
			hits++
			continue
		}
		if c.places == nil {
			c.places = map[uint64]*list.Element{}
		}
		c.places[image] = c.order.PushBack(image)
		c.resize(c.size)
	}
	return hits
}

func (c *imageCache) resize(size int) {
	c.size = size
	for c.order.Len() > size {
		delete(c.places, c.order.Remove(c.order.Front()).(uint64))
	}
}

func (c *imageCache) forget() {
	c.places = nil
	c.order.Init()
}
