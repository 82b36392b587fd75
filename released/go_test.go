package released

import (
	"fmt"
	"go/constant"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
)

const module = "github.com/inferpace/inferpace/"

func TestRecordOfGoNames(t *testing.T) {
	packages := publicPackages(t)
	a := &api{aliases: map[*types.TypeName]string{}}
	for _, pkg := range packages {
		a.findAliases(pkg)
	}
	for _, pkg := range packages {
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				a.addObject(pkg.Scope().Lookup(name))
			}
		}
	}
	hold(t, "go.txt", a.lines)
}

// publicPackages loads what another module can import, from the compiler's export data.
func publicPackages(t *testing.T) []*types.Package {
	_, err := sources()
	check(t, err)
	listing, err := exec.Command("go", "list", "-buildvcs=false", "-export", "-f", "{{.Name}} {{.ImportPath}} {{.Export}}", "../...").Output()
	check(t, err)
	exportFiles := map[string]string{}
	var public []string
	for line := range strings.Lines(string(listing)) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3)
		name, path, file := fields[0], fields[1], fields[2]
		exportFiles[path] = file
		if name != "main" && file != "" && !isInternal(path) {
			public = append(public, path)
		}
	}
	loader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(exportFiles[path])
	})
	var packages []*types.Package
	for _, path := range public {
		pkg, err := loader.Import(path)
		check(t, err)
		packages = append(packages, pkg)
	}
	return packages
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

// api lists what a program can rely on, one fact to a line.
type api struct {
	lines []string
	// aliases has the public names of internal types, so that a type can move behind an alias without a break.
	aliases map[*types.TypeName]string
}

func (a *api) add(format string, args ...any) {
	a.lines = append(a.lines, fmt.Sprintf(format, args...))
}

func (a *api) findAliases(pkg *types.Package) {
	for _, name := range pkg.Scope().Names() {
		alias, isType := pkg.Scope().Lookup(name).(*types.TypeName)
		if !isType || !alias.Exported() {
			continue
		}
		named, isNamed := types.Unalias(alias.Type()).(*types.Named)
		if isNamed && named.Obj().Pkg() != nil && isInternal(named.Obj().Pkg().Path()) {
			a.aliases[named.Obj()] = qualified(alias)
		}
	}
}

func qualified(object types.Object) string {
	if object.Pkg() == nil {
		return object.Name()
	}
	return strings.TrimPrefix(object.Pkg().Path(), module) + "." + object.Name()
}

func (a *api) addObject(object types.Object) {
	name := qualified(object)
	switch object := object.(type) {
	case *types.Const:
		a.add("%s const %s", name, a.spell(object.Type()))
		// Words are stored in files and compared by programs. A number, such as the newest format, may grow.
		if object.Val().Kind() == constant.String {
			a.add("%s = %s", name, object.Val().ExactString())
		}
	case *types.Var:
		a.add("%s var %s", name, a.spell(object.Type()))
	case *types.Func:
		a.add("%s %s", name, a.spell(object.Type()))
	case *types.TypeName:
		a.addType(name, object.Type())
	}
}

func (a *api) addType(name string, typ types.Type) {
	if target := a.spell(typ); target != name {
		a.add("%s type = %s", name, target)
		return
	}
	if types.Comparable(typ) {
		a.add("%s comparable", name)
	}
	if fields, isStruct := typ.Underlying().(*types.Struct); isStruct {
		a.add("%s type struct", name)
		a.addFields(name, fields)
	} else {
		// An interface is one line, so a new method changes it. That method would break whatever implements it.
		a.add("%s type %s", name, a.spell(typ.Underlying()))
	}
	a.addMethods(name, "method", typ)
	a.addMethods(name, "method of the pointer", types.NewPointer(typ))
}

func (a *api) addMethods(name, kind string, receiver types.Type) {
	for method := range types.NewMethodSet(receiver).Methods() {
		if method.Obj().Exported() {
			a.add("%s.%s %s %s", name, method.Obj().Name(), kind, a.spell(method.Type()))
		}
	}
}

func (a *api) addFields(owner string, fields *types.Struct) {
	for i := range fields.NumFields() {
		field := fields.Field(i)
		if !field.Exported() {
			promoted, isStruct := field.Type().Underlying().(*types.Struct)
			if field.Embedded() && isStruct {
				a.addFields(owner, promoted)
			}
			continue
		}
		name := owner + "." + field.Name()
		a.add("%s field %s", name, a.spell(field.Type()))
		if field.Embedded() {
			a.add("%s embedded", name)
		}
		a.addTags(name, reflect.StructTag(fields.Tag(i)))
	}
}

// addTags keeps the tags that name a key or a variable. Those that hold help text are free to change.
func (a *api) addTags(field string, tags reflect.StructTag) {
	for _, format := range []string{"json", "yaml", "env", "envPrefix"} {
		tag, tagged := tags.Lookup(format)
		if !tagged {
			continue
		}
		key, options, _ := strings.Cut(tag, ",")
		a.add("%s %s %q", field, format, key)
		if format == "json" && key != "-" && !strings.Contains(options, "omit") {
			a.add("%s json always written", field)
		}
	}
}

// spell writes a type without what callers cannot notice: aliases, and the names of parameters.
func (a *api) spell(typ types.Type) string {
	switch typ := types.Unalias(typ).(type) {
	case *types.Named:
		return a.spellNamed(typ)
	case *types.Pointer:
		return "*" + a.spell(typ.Elem())
	case *types.Slice:
		return "[]" + a.spell(typ.Elem())
	case *types.Map:
		return "map[" + a.spell(typ.Key()) + "]" + a.spell(typ.Elem())
	case *types.Signature:
		return a.spellSignature(typ)
	case *types.Interface:
		var methods []string
		for method := range typ.Methods() {
			methods = append(methods, method.Name()+" "+a.spell(method.Type()))
		}
		return "interface{" + strings.Join(methods, "; ") + "}"
	default:
		return typ.String()
	}
}

func (a *api) spellNamed(typ *types.Named) string {
	name, aliased := a.aliases[typ.Obj()]
	if !aliased {
		name = qualified(typ.Obj())
	}
	var arguments []string
	for argument := range typ.TypeArgs().Types() {
		arguments = append(arguments, a.spell(argument))
	}
	if len(arguments) == 0 {
		return name
	}
	return name + "[" + strings.Join(arguments, ", ") + "]"
}

func (a *api) spellSignature(signature *types.Signature) string {
	var parameters, results []string
	for parameter := range signature.Params().Variables() {
		parameters = append(parameters, a.spell(parameter.Type()))
	}
	if signature.Variadic() {
		last := len(parameters) - 1
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	for result := range signature.Results().Variables() {
		results = append(results, a.spell(result.Type()))
	}
	spelled := "func(" + strings.Join(parameters, ", ") + ")"
	if len(results) == 0 {
		return spelled
	}
	return spelled + " (" + strings.Join(results, ", ") + ")"
}
