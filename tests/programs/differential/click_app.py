import click


@click.command()
@click.option("--name", prompt=True, envvar="APP_NAME")
@click.argument("out", type=click.File("w"))
def main(name, out):
    click.secho(f"hello {name}", fg="green")
    click.confirm("Write?", abort=True)
    out.write(name)


main()
