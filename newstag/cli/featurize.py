from newstag.cli import options as shared
from newstag.cli.running import Files, reporting, tune_for_streaming


def featurize(
    files: shared.Files = None,
    output: shared.Output = None,
    model: shared.Model = "default",
    jobs: shared.Jobs = None,
    format_: shared.Format = None,
    encoding: shared.Encoding = None,
    headline_field: shared.HeadlineField = None,
    synopsis_field: shared.SynopsisField = None,
) -> None:
    """Show what RNN-Plus reads: tokens, terms, POS tags and flags.

    \b
      echo 'Lumora.ai raises $12M' | newstag featurize --format text
      newstag featurize labels.jsonl -o features.jsonl

    Records keep their own fields, so train takes the output too.
    """
    tune_for_streaming()
    from newstag.featurizing import FeatureWriter

    with reporting(None) as report:
        reader = shared.reader(format_, encoding, headline_field, synopsis_field)
        Files(files, reader, output).annotate(FeatureWriter(model, reader.fields), report, jobs)
