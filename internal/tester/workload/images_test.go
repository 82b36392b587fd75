package workload_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/inferpace/inferpace/internal/tester/workload"
	"github.com/inferpace/inferpace/loadtest/plan"
)

// repeatsOf counts, by their bytes, each item's images that an earlier item had, and holds Asked to that.
func repeatsOf(t *testing.T, items []workload.Item) (repeats []int, different int) {
	t.Helper()
	firstUse := map[string]int{}
	for i, item := range items {
		count := 0
		for _, image := range item.Turns[0].Images {
			if first, used := firstUse[string(image.Data)+image.URL]; !used {
				firstUse[string(image.Data)+image.URL] = i
			} else if first < i {
				count++
			}
		}
		if item.Asked.RepeatedImages != count || item.Asked.Images != len(item.Turns[0].Images) {
			t.Fatalf("item %d repeats %d of %d images, and says %+v", i, count, len(item.Turns[0].Images), item.Asked)
		}
		repeats = append(repeats, count)
	}
	return repeats, len(firstUse)
}

// imageFolder has so many different images, a copy of one, files that are none, and a dataset that names them.
func imageFolder(t *testing.T, count int) (folder, dataset string) {
	t.Helper()
	folder = t.TempDir()
	files := map[string]string{"._0.png": "a resource fork"}
	for i := range count + 1 {
		var data bytes.Buffer
		if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, 1+i%count, 1))); err != nil {
			t.Fatal(err)
		}
		files[fmt.Sprint(i, ".PNG")] = data.String()
		files["rows.jsonl"] += fmt.Sprintf(`{"prompt": "Describe it.", "image": "%d.PNG"}`+"\n", i)
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder, filepath.Join(folder, "rows.jsonl")
}

func TestTheRepeatShareIsExactAndEven(t *testing.T) {
	folder, dataset := imageFolder(t, 70)
	for name, from := range map[string]func(*plan.Prompts){
		"generated": func(p *plan.Prompts) { p.ImageSize = plan.ImageSize{Width: 16, Height: 16} },
		"folder":    func(p *plan.Prompts) { p.ImageDir = folder },
		"dataset":   func(p *plan.Prompts) { p.Dataset = dataset },
	} {
		source := open(t, 1, func(p *plan.Prompts) { from(p); p.Images, p.ImageRepeat = 1, new(0.3) })
		repeats, different := repeatsOf(t, take(t, source.Item, 100))
		if _, err := source.Check(100); different != 70 || err != nil {
			t.Errorf("%s: %d different images, %v", name, different, err)
		}
		for start := range 90 {
			if count := strings.Count(fmt.Sprint(repeats[start:start+10]), "1"); count != 3 {
				t.Fatalf("%s: %d repeats in the ten from %d", name, count, start)
			}
		}
		if name != "generated" {
			_, err := source.Check(101)
			wantInvalid(t, err, "need 71 different images, and there are 70")
			_, err = source.Item(100)
			wantInvalid(t, err, "need 71 different images")
		}
	}
}

func TestEveryShareIsExactWithAnyNumberOfImages(t *testing.T) {
	for _, perRequest := range []int{1, 3} {
		for _, percent := range []int{0, 1, 29, 57, 99, 100} {
			source := open(t, 1, func(p *plan.Prompts) {
				p.Images, p.ImageRepeat, p.ImageSize = perRequest, new(float64(percent)/100), plan.ImageSize{Width: 16, Height: 16}
			})
			if _, different := repeatsOf(t, take(t, source.Item, 100)); different != perRequest*max(1, 100-percent) {
				t.Errorf("%d a request at %d%%: %d different", perRequest, percent, different)
			}
		}
	}
}

func TestWithoutAShareImagesRepeatOnlyWhenTheyRunOut(t *testing.T) {
	folder, dataset := imageFolder(t, 5)
	for want, change := range map[string]func(*plan.Prompts){
		"[0 0 1 2 2 2 2]": func(p *plan.Prompts) { p.Images, p.ImageDir = 2, folder },
		"[0 0 0 0 0 1 1]": inFileOrder(dataset),
	} {
		source := open(t, 1, change)
		if repeats, _ := repeatsOf(t, take(t, source.Item, 7)); fmt.Sprint(repeats) != want {
			t.Errorf("got %v, want %s", repeats, want)
		}
		if notes, err := source.Check(7); len(notes) != 1 || err != nil {
			t.Errorf("want a note on repeats, got %q, %v", notes, err)
		}
	}
}

func TestGeneratedImagesHaveTheirSizeAndNoRunSharesOne(t *testing.T) {
	var items []workload.Item
	for seed := range uint64(2) {
		source := open(t, seed, func(p *plan.Prompts) { p.Images, p.ImageSize = 2, plan.ImageSize{Width: 333, Height: 17} })
		items = append(append(items, take(t, source.Warmup, 3)...), take(t, source.Item, 3)...)
	}
	if _, different := repeatsOf(t, items); different != 24 {
		t.Errorf("%d different images of 24", different)
	}
	decoded, err := jpeg.Decode(bytes.NewReader(items[0].Turns[0].Images[0].Data))
	if err != nil || decoded.Bounds() != image.Rect(0, 0, 333, 17) {
		t.Errorf("got %v, %v", decoded, err)
	}
}

func TestImagesThatCannotBeUsedAreRefused(t *testing.T) {
	folder, dataset := imageFolder(t, 2)
	for want, change := range map[string]func(*plan.Prompts){
		"only 2 different":      func(p *plan.Prompts) { p.ImageDir = folder },
		"has no .jpg":           func(p *plan.Prompts) { p.ImageDir = t.TempDir() },
		"image_dir: nowhere":    func(p *plan.Prompts) { p.ImageDir = "nowhere" },
		"a.jpg is not a JPEG":   func(p *plan.Prompts) { p.ImageDir = filepath.Dir(write(t, "a.jpg", "<html>")) },
		"has images of its own": func(p *plan.Prompts) { p.ImageDir, p.Dataset = folder, dataset },
		"whole requests":        func(p *plan.Prompts) { p.Dataset = datasets + "batch.jsonl" },
	} {
		_, err := tryOpen(t, 1, func(p *plan.Prompts) { change(p); p.Images = 3 })
		wantInvalid(t, err, want)
	}
}

func TestLoadImage(t *testing.T) {
	sample := workload.SampleImage()
	for _, source := range []string{write(t, "named.png", string(sample.Data)), "data:image/jpeg;base64," + base64.StdEncoding.EncodeToString(sample.Data)} {
		if loaded, err := workload.LoadImage(source); err != nil || loaded.MediaType != "image/jpeg" || !bytes.Equal(loaded.Data, sample.Data) {
			t.Errorf("%.30s: %s, %v", source, loaded.MediaType, err)
		}
	}
	if loaded, err := workload.LoadImage("https://images.invalid/a.png"); err != nil || loaded.URL == "" || loaded.Data != nil {
		t.Errorf("a URL gives %+v, %v", loaded, err)
	}
}
