package reply

import (
	"math"

	"github.com/inferpace/inferpace/internal/random"
	"github.com/inferpace/inferpace/internal/text/tokenizer"
)

// Logprob makes up the log probability of the token id at a position, with rank 0, or of its rivals there, with rank 1 and up.
// It falls with the rank, and the probabilities of all ranks sum to less than 1. It does not allocate.
func Logprob(id, position, rank int) float64 {
	chance := 0.501 + float64(random.Seed(uint64(id), "logprob", uint64(position))%498)/1000
	if rank == 0 {
		return math.Log(chance)
	}
	return math.Log(1-chance) - float64(rank)*math.Ln2
}

// Rival is the id of the token with a rank at the position that id took. Rank 0 is id itself.
func Rival(tok *tokenizer.Tokenizer, id, rank int) int {
	if rank == 0 {
		return id
	}
	return (id%tok.Size() + rank) % tok.Size()
}
