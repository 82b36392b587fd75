// Package verdict holds the rules by which a run is judged.
package verdict
