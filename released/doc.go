// Package released holds only tests. They check that what was written against an earlier release keeps working:
// its names are all still there, and its run folders and twins still open. See testdata/released/README.md.
package released
