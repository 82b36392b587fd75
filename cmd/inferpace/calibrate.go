package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/inferpace/inferpace/internal/calibrate"
	"github.com/inferpace/inferpace/internal/results/render"
	"github.com/inferpace/inferpace/internal/settings"
	"github.com/inferpace/inferpace/internal/text/printable"
)

func (a *app) calibrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "calibrate [flags] [-- COMMAND]",
		Short: "Measure the error of this tester, or of another tool, on this machine",
		Long: `Run this tester on the mock at rising concurrency, and state its error and the load up to which it can be trusted.

With COMMAND, run that tool on the mock, and set what it reported beside what the server did.
In its arguments {url}, {host} and {port} stand for the mock, and {out} for a folder to write results to.
It also gets $INFERPACE_URL, $OPENAI_BASE_URL and $INFERPACE_TOOL_DIR. No shell is used.
Result files of vllm bench serve, guidellm and AIPerf are read; for any other tool the true figures are printed.`,
		Example: `  inferpace calibrate
  inferpace calibrate --latency-tolerance 1ms --tps 200
  inferpace calibrate -- vllm bench serve --base-url {url} --model gpt2 --save-result --result-dir {out}`,
		Args: calibrateArgs,
	}
	s := struct {
		calibrate.Settings `yaml:",inline"`
		Load               calibrate.Load `yaml:",inline" group:"Load of this tester"`
	}{calibrate.DefaultSettings(), calibrate.DefaultLoad()}
	binding := settings.Bind(cmd.Flags(), &s)
	asJSON := cmd.Flags().Bool("json", false, "print calibration.json in place of the table")
	cmd.RunE = func(cmd *cobra.Command, command []string) (err error) {
		if err := binding.Resolve("", a.environ); err != nil {
			return err
		}
		var c *calibrate.Calibration
		if len(command) == 0 {
			c, err = calibrate.RunTester(cmd.Context(), s.Settings, s.Load, a.stderr)
		} else {
			c, err = calibrate.RunTool(cmd.Context(), s.Settings, command, a.stderr)
		}
		if c != nil {
			showErr := a.showCalibration(c, *asJSON)
			err = cmp.Or(err, showErr)
		}
		return binding.Explain(err)
	}
	return cmd
}

// calibrateArgs accepts "[-- COMMAND]", and with a command none of the flags that shape this tester's load.
func calibrateArgs(cmd *cobra.Command, args []string) error {
	before, command := splitAtDash(cmd, args)
	switch {
	case len(before) > 0:
		return fmt.Errorf("unexpected argument %q: put the other tool's command after --", before[0])
	case len(command) == 0 && cmd.ArgsLenAtDash() >= 0:
		return errors.New("name a command after --, or drop it to calibrate this tester")
	}
	shapesLoad := func(f *pflag.Flag) bool { return inGroup(f, "Load of this tester") }
	if name := givenFlag(cmd.Flags(), shapesLoad); name != "" && len(command) > 0 {
		return fmt.Errorf("--%s shapes this tester's load, and %s sends its own: drop it", name, command[0])
	}
	return nil
}

func (a *app) showCalibration(c *calibrate.Calibration, asJSON bool) error {
	show := c.Document().Terminal
	if asJSON {
		show = render.JSON(c)
	}
	if err := show(a.stdout); err != nil {
		return err
	}
	fmt.Fprintln(a.stderr, "saved in", printable.Text(c.Dir))
	return nil
}
