//! Lets plain data stand among a command's flags, with no derive on it.

/// `$data` is parsed as `$flags`, and then made from that with `From`.
macro_rules! parsed_as {
    ($data:ty, $flags:ty) => {
        impl clap::Args for $data {
            fn augment_args(command: clap::Command) -> clap::Command {
                <$flags>::augment_args(command)
            }

            fn augment_args_for_update(command: clap::Command) -> clap::Command {
                <$flags>::augment_args_for_update(command)
            }
        }

        impl clap::FromArgMatches for $data {
            fn from_arg_matches(matches: &clap::ArgMatches) -> Result<Self, clap::Error> {
                <$flags>::from_arg_matches(matches).map(Self::from)
            }

            fn update_from_arg_matches(
                &mut self,
                matches: &clap::ArgMatches,
            ) -> Result<(), clap::Error> {
                *self = Self::from_arg_matches(matches)?;
                Ok(())
            }
        }
    };
}

pub(super) use parsed_as;
